// Talking to idps. Requests go one at a time, in order, so each edit builds on the last.

import { toast } from "./dialogs.js";
import { element, fill } from "./dom.js";
import { state, update } from "./state.js";
import { tr } from "./translation.js";

const POLL_MS = 2500;
const STALE = 409;
const OLD_ADDRESS = 403;
const STOPPED = tr("idps review has stopped. Start it again, and open the new address that it prints.");
const UNANSWERED = tr("idps review stopped without an answer, so this change may not be saved. Start it again, and open the new address that it prints.");
const UNDO_REDO = ["undo", "redo"];

// A reloaded tab keeps its id, and so its steps to undo. A duplicated tab gets a new one.
const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
const TAB = (sessionStorage.tab = (reloaded && sessionStorage.tab) || crypto.randomUUID());

let queue = Promise.resolve();
let waiting = 0;
let destination = null;
let conflicts = 0;

export async function ask(path, query = {}, body = null) {
  const address = `api/${path}?${new URLSearchParams({ ...query, tab: TAB })}`;
  const response = await fetch(address, body ? { method: "POST", body: JSON.stringify(body) } : {}).catch(() => null);
  if (!response || response.status === OLD_ADDRESS) {
    const message = response ? tr("idps review was started again. Open the new address that it printed.") : STOPPED;
    const unanswered = !response && !state.offline;
    update({ offline: message });
    throw Object.assign(new Error(message), { unanswered });
  }
  if (state.offline) update({ offline: null });
  if (response.ok) return response.json();
  const answer = await response.json().catch(() => ({ error: tr("idps could not do that.") }));
  throw Object.assign(new Error(answer.error), { status: response.status });
}

function inTurn(job) {
  waiting += 1;
  queue = queue.then(job).catch((error) => toast(error.message, "error")).finally(() => waiting--);
  return queue;
}

function show({ run, ...view }, screen = state.screen) {
  if (view.reading?.finished) {
    Object.assign(state, { frame: null, status: null });
    return fill(document.body, element("p.finished", { role: "status" }, view.reading.finished));
  }
  history.replaceState(null, "", `#${view.frame.id}${screen === "editor" ? "" : `/${screen}`}`);
  update({ ...view, ...(run && { run }), screen, compare: false, spotlight: [] });
}

async function load(frame, screen, withRun) {
  let view = await ask("view", { frame, screen, run: withRun ? "yes" : "" });
  if (!withRun && !view.reading && view.status.revision !== state.status.revision) view = await ask("view", { frame, screen, run: "yes" });
  show(view, screen);
}

/** The frame that is shown, or the one that is about to be. */
export function nextShown() {
  return destination?.frame ?? state.frame.id;
}

/** Go to a frame. Of several that were asked for in quick succession, only the last is fetched. */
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
  // By the time that it was saved, the user would be looking at another frame.
  if (nextShown() !== state.frame.id && !state.chosen.has(nextShown()) && !UNDO_REDO.includes(command.do)) {
    const error = new Error(tr("Nothing was changed, because the next frame was still loading."));
    toast(error.message);
    return error;
  }
  const entry = { sketch, frame: state.frame.id };
  const conflictsBefore = conflicts;
  let failure = null;
  update({ pending: [...state.pending, entry] });
  await inTurn(async () => {
    try {
      if (conflicts !== conflictsBefore) return; // It was made on what is now out of date.
      const showing = { frame: state.frame.id, screen: state.screen };
      const versions = [state.lesion, ...(state.groups ?? [])].map((lesion) => lesion.version);
      const view = await ask("change", {}, { revision: state.status.revision, versions, showing, ...command });
      show(view);
      if (view.notice) toast(view.notice);
    } catch (error) {
      failure = error;
      if (error.status === STALE) {
        conflicts += 1;
        await load(state.frame.id, state.screen, true);
      }
      if (error.unanswered) toast(UNANSWERED, "error");
      else if (!quiet || error.status === STALE) toast(tr("Not saved. {message}", error), "error");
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
    const { id, version } = state.lesion;
    await inTurn(() => load(state.frame.id, state.screen, true));
    if (state.frame && state.lesion.id === id && state.lesion.version !== version) {
      toast(tr("This lesion was changed in another window. This one now shows the same."));
    }
  }
}

setInterval(poll, POLL_MS);
addEventListener("pagehide", () => state.offline || navigator.sendBeacon(`api/close?tab=${TAB}`));
addEventListener("beforeunload", (event) => state.pending.length && event.preventDefault());
