// Gradio's events as promises.
const INTERRUPTED = "dishlens-interrupted"; // In sessionStorage.
const FIRST_NUDGE_MS = 1500;
const underWay = new Map(); // For each event, what to call when it ends.

// Gradio's client misses the result of an event that starts just as another ends, until some later event comes.
// So one that takes long is followed by empty ones, ever more rarely.
async function call(event, data) {
  let timer;
  const nudgeAfter = (wait) => (timer = setTimeout(() => (trigger("nudge"), nudgeAfter(2 * wait)), wait));
  nudgeAfter(FIRST_NUDGE_MS);
  const reply = await new Promise((resolve) => {
    underWay.set(event, resolve);
    trigger(event, data);
  });
  clearTimeout(timer);
  return reply;
}

function ended(event, reply) {
  underWay.get(event)?.(reply);
  underWay.delete(event);
}

// A function that runs `job` now or, if it is running, once more when it ends.
function oneAtATime(job) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    for (isRunning = true; isWanted; ) {
      isWanted = false;
      await job().catch(console.error);
    }
    isRunning = false;
  };
}

// When the connection is lost, an event never ends. Gradio loads the page again once the server is back.
function keepIfInterrupted(current) {
  addEventListener("pagehide", () => underWay.size && sessionStorage.setItem(INTERRUPTED, JSON.stringify(current())));
}

function takeInterruptedVisit() {
  try {
    const kept = sessionStorage.getItem(INTERRUPTED);
    sessionStorage.removeItem(INTERRUPTED);
    return JSON.parse(kept);
  } catch {
    return null; // A browser may refuse storage to a frame of another site.
  }
}
