// Talking to Gradio's queue. This file, intake.js and page.js run as one function, in which gr.HTML provides `element`.
const root = element.querySelector("#dishlens");
const $ = (selector) => root.querySelector(selector);
const api = (route) => new URL(`gradio_api/${route}`, document.baseURI);
const LOST = "The connection to the server was lost. Try again.";

async function post(route, body, headers) {
  const response = await fetch(api(route), { method: "POST", body, headers }).catch(() => {
    throw new Error(LOST);
  });
  if (response.ok) return response.json();
  const known = { 413: root.dataset.tooLarge, 503: root.dataset.busy }[response.status];
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(known ?? (typeof detail === "string" ? detail : `The server answered ${response.status}.`));
}

async function uploadPhoto(file) {
  if (file.size > Number(root.dataset.maxBytes)) throw new Error(root.dataset.tooLarge);
  const form = new FormData();
  form.append("files", file, "photo"); // The file's own name stays on this device.
  const [path] = await post("upload", form);
  return { path };
}

// Calls to one event, one at a time. Only the newest counts: an older one is not sent, or its news are dropped.
class Lane {
  constructor(event) {
    this.event = Number(event);
    this.session = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.newest = null;
    this.idle = Promise.resolve();
  }

  forget() {
    this.newest = null;
  }

  // `data` is an async function, so that an upload's failure is reported like any other.
  call(data, handlers) {
    const ticket = (this.newest = {});
    const tell = (name, news) => this.newest === ticket && handlers[name]?.(news);
    this.idle = this.idle
      .then(async () => this.newest === ticket && tell("done", await this.run(await data(), tell)))
      .catch((error) => tell("failed", error.message));
  }

  async run(data, tell) {
    const body = JSON.stringify({ data, fn_index: this.event, session_hash: this.session });
    const { event_id } = await post("queue/join", body, { "Content-Type": "application/json" });
    const stream = new EventSource(api(`queue/data?session_hash=${this.session}`));
    return new Promise((resolve, reject) => {
      stream.onerror = () => reject(new Error(LOST));
      stream.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (message.event_id !== event_id) return;
        if (message.msg === "estimation" && message.rank > 0) tell("waiting", message.rank);
        if (message.msg === "progress") tell("progress", message.progress_data[0]);
        if (message.msg === "process_generating" && message.success) {
          const [news] = message.output.data; // After the first, Gradio sends edits, each [action, path, value].
          if (news.length) tell("partly", Array.isArray(news) ? news[0][2] : news);
        }
        if (message.msg !== "process_completed") return;
        if (message.success) resolve(message.output.data[0]);
        else reject(new Error(message.output?.error ?? "Something went wrong on the server."));
      };
    }).finally(() => stream.close());
  }
}
