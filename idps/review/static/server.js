// Talking to idps. Requests go one at a time, in order, so each edit builds on the last.

import { toast } from "./dialogs.js";
import { state, update } from "./state.js";

const POLL_MS = 2500;
const STALE = 409;
const GONE = [403, 503]; // Another review has the port now, or this one is ending.

let queue = Promise.resolve();
let waiting = 0;
let destination = null;
let conflicts = 0;

export async function ask(path, body) {
  let response;
  try {
    response = await fetch(`api/${path}`, body && { method: "POST", body: JSON.stringify(body) });
  } catch {
    response = null;
  }
  if (!response || GONE.includes(response.status)) {
    update({ offline: true });
    throw new Error("idps review has stopped. Start it again, and open the address that it prints.");
  }
  if (state.offline) update({ offline: false });
  if (response.ok) return response.json();
  const answer = await response.json().catch(() => ({ error: "idps could not do that." }));
  throw Object.assign(new Error(answer.error), { status: response.status });
}

function inTurn(job) {
  waiting += 1;
  queue = queue.then(job).catch((error) => toast(error.message, "error")).finally(() => waiting--);
  return queue;
}

function show({ run, ...view }, screen = state.screen) {
  history.replaceState(null, "", `#${view.frame.id}${screen === "sheet" ? "/sheet" : ""}`);
  update({ ...view, ...(run && { run }), screen, compare: false, spotlight: [] });
}

async function load(frame, screen, withRun) {
  const query = new URLSearchParams({ frame, screen, run: withRun ? "yes" : "" });
  let view = await ask(`view?${query}`);
  if (!withRun && view.status.revision !== state.status.revision) {
    query.set("run", "yes");
    view = await ask(`view?${query}`);
  }
  show(view, screen);
}

/** The frame that is shown, or the one that is about to be. */
export function heading() {
  return destination?.frame ?? state.frame.id;
}

/** Go to a frame. Of several that were asked for in a rush, only the last is fetched. */
export function go(frame, screen = destination?.screen ?? state.screen) {
  const wanted = (destination = { frame, screen });
  return inTurn(async () => {
    try {
      if (destination === wanted) await load(frame, screen, !state.run);
    } finally {
      if (destination === wanted) destination = null;
    }
  });
}

/** Make a change. `sketch` is drawn until it is saved. Resolves to the error, if there is one. */
export async function send(command, { sketch = null, quiet = false } = {}) {
  const entry = { sketch, frame: state.frame.id };
  const conflictsBefore = conflicts;
  let failure = null;
  update({ pending: [...state.pending, entry] });
  await inTurn(async () => {
    try {
      if (conflicts !== conflictsBefore) return; // It was made on what is now out of date.
      const showing = { frame: state.frame.id, screen: state.screen };
      const view = await ask("change", { revision: state.status.revision, showing, ...command });
      show(view);
      if (view.notice) toast(view.notice);
    } catch (error) {
      failure = error;
      if (error.status === STALE) {
        conflicts += 1;
        await load(state.frame.id, state.screen, true);
      }
      if (!quiet || error.status === STALE) toast(`Not saved. ${error.message}`, "error");
    } finally {
      update({ pending: state.pending.filter((other) => other !== entry) });
    }
  });
  return failure;
}

async function poll() {
  if (waiting || document.hidden || !state.status) return;
  const status = await ask("status").catch((error) => {
    if (!state.offline) toast(error.message, "error");
  });
  if (!status || waiting || status.serial < state.status.serial) return;
  if (status.revision === state.status.revision) update({ status });
  else {
    await inTurn(() => load(state.frame.id, state.screen, true));
    toast("The run was changed in another window. This one now shows the same.");
  }
}

setInterval(poll, POLL_MS);
addEventListener("beforeunload", (event) => state.pending.length && event.preventDefault());
