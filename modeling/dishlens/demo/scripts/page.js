// One visitor's photo and choices, which live only here. blocks.py joins this script to Gradio's events.
const TYPING_PAUSE_MS = 300;

let shown = null; // The photo of the answer on screen: { visit, file, map, filters }.
let arriving = null; // A newer photo, until it is answered or refused. It has no visit.photo while it uploads.
let actions = []; // What the visitor has done since the last question.
let photoCount = 0;
let turn = 0;
let typing = null;
let filters = []; // Their values when the last question ended.

function complain(text, { canRetry = false } = {}) {
  $("#problem span").textContent = text ?? "";
  $("#problem").hidden = !text;
  $("#retry").hidden = !canRetry;
  if (text) $("#problem").scrollIntoView({ block: "nearest" });
}

function setArriving(photo) {
  arriving = photo;
  $("#working").textContent = !photo ? "" : photo.visit.photo === null ? "Sending the photo…" : "Looking at the photo…";
  $("#results").inert = Boolean(photo); // What is clicked there would be about the photo before.
}

function begin(example, file) {
  complain(null);
  actions = [];
  setArriving({ visit: { photo: example, number: ++photoCount }, file });
  return arriving;
}

// False if the upload fails. Gradio then shows the reason.
async function send(photo) {
  const sent = await upload(new File([photo.file], props.photo_name)).catch(() => null);
  if (sent) photo.visit.photo = sent.path;
  return Boolean(sent);
}

async function takeFile(file) {
  camera.close();
  if (file.size > props.max_bytes) return complain(props.too_large);
  const mine = begin(null, file);
  const isSent = await send(mine);
  if (arriving !== mine) return;
  setArriving(isSent ? mine : null);
  if (isSent) ask();
  else complain("The photo could not be sent. Choose it again.");
}

// Null if no reply came.
async function replyTo(photo, done) {
  const mine = ++turn;
  const reply = await call("ask", { turn: mine, question: { visit: photo.visit, actions: done, is_new: photo !== shown } });
  return reply?.turn === mine ? reply : null;
}

const ask = oneAtATime(async () => {
  const photo = arriving && arriving.visit.photo !== null ? arriving : shown;
  if (!photo) return;
  const done = actions.splice(0);
  element.setAttribute("aria-busy", "true");
  let reply = await replyTo(photo, done);
  // The server deletes uploads, and loses them when it restarts.
  if (reply?.is_missing && photo.file) reply = (await send(photo)) ? await replyTo(photo, done) : null;
  element.removeAttribute("aria-busy");

  const isLatest = photo === (arriving ?? shown);
  if (reply?.visit) accept(photo, reply);
  // Recipes must not stand under filters that were not applied to them.
  element.toggleAttribute("data-stale", !reply?.visit && JSON.stringify(filters) !== JSON.stringify(shown?.filters));
  if (!isLatest) return;
  if (!reply) actions.unshift(...done);
  setArriving(null);
  complain(reply ? reply.problem : "No answer came. The server may be busy.", { canRetry: !reply });
  $("#retry").onclick = () => {
    if (photo !== shown) setArriving(photo);
    ask();
  };
});

function accept(photo, reply) {
  if (photo !== shown) requestAnimationFrame(showBackdrop);
  shown = Object.assign(photo, { visit: reply.visit, map: reply.map, filters: reply.filters });
  element.dataset.state = reply.map ? "answered" : "not-food";
  for (const { kind, text } of actions) showTick(text, kind); // Made while this answer was on its way.
  requestAnimationFrame(restoreFocus);
  if (showMap() !== "done") draw();
}

// The picture that was on screen stands in for the file, which no page can keep.
async function resume(kept) {
  photoCount = kept.visit.number;
  setArriving({ visit: kept.visit, file: await (await fetch(kept.picture)).blob() });
  setTimeout(ask, TYPING_PAUSE_MS); // By then the filters have their values again.
}

function showBackdrop() {
  $("#map-frame").style.setProperty("--photo", `url(${$("#photo img").src})`);
}

// Show the map if it is the one that the answer needs, and return its state.
function showMap() {
  const figure = $("#map figure");
  if (figure) figure.hidden = figure.dataset.map !== shown.map;
  const state = !figure || figure.hidden ? "waiting" : "final" in figure.dataset ? "done" : "rough";
  return ($("#map-frame").dataset.state = state);
}

const draw = oneAtATime(async () => {
  const { visit, map } = shown;
  if (!map || showMap() === "done") return;
  await call("draw", { visit });
  await new Promise(requestAnimationFrame);
  if (shown.map === map && showMap() !== "done") $("#map-frame").dataset.state = "failed";
});

function act(action) {
  actions.push(action);
  ask();
}

function showTick(name, kind) {
  const box = [...element.querySelectorAll("[data-ingredient]")].find((one) => one.dataset.ingredient === name);
  if (kind === "tick" || kind === "untick") box?.setAttribute("aria-checked", kind === "tick");
}

listenForPhotos(takeFile);
keepIfInterrupted(() => shown && { visit: shown.visit, filters, picture: $("#photo img").src });
element.addEventListener("dishlens-action", ({ detail }) => act(detail));
element.addEventListener("dishlens-map", showMap);
element.addEventListener("focusin", ({ target }) => target.matches("#add input") && target.setAttribute("list", "known"));
element.addEventListener("click", ({ target }) => {
  const { action, ingredient } = target.closest("[data-action], [data-ingredient]")?.dataset ?? {};
  if (action) act(JSON.parse(action));
  if (ingredient) {
    const kind = target.closest("[aria-checked=true]") ? "untick" : "tick";
    showTick(ingredient, kind);
    act({ kind, text: ingredient });
  }
  if (target.id === "retry-map") ask(); // The answer comes first, since it may have to send the photo again.
});

element.dataset.state = "empty";
element.closest("#dishlens").script = {
  start() {
    element.dataset.ready = "";
    const kept = takeInterruptedVisit();
    if (kept) resume(kept);
    return kept?.filters;
  },
  answered(reply, ...values) {
    filters = values;
    ended("ask", reply);
  },
  drawn: () => ended("draw"),
  choosePhoto: () => $("#file").click(),
  openCamera() {
    camera.open().catch(() => complain("No camera could be opened. Allow it in the browser, or choose a photo."));
  },
  takeExample(number) {
    camera.close();
    begin(number);
    ask();
  },
  chooseDish(text) {
    if (text?.trim()) act({ kind: "dish", text });
  },
  chooseTarget(text) {
    if (text !== shown.visit.target) act({ kind: "explain", text });
  },
  add(text) {
    if (text?.trim()) act({ kind: "add", text });
  },
  changeFilter() {
    clearTimeout(typing);
    typing = setTimeout(ask, TYPING_PAUSE_MS);
  },
};
