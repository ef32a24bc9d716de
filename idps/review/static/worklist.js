// The lesions, least certain first. The order does not change while one is being corrected.

import { declare } from "./commands.js";
import { toast } from "./dialogs.js";
import { $, after, element, fill, searchable } from "./dom.js";
import { go } from "./server.js";
import { on, state } from "./state.js";
import { pluralize, tr } from "./translation.js";

const FILTERS = {
  all: () => true,
  open: (lesion) => !lesion.done,
  called: (lesion) => lesion.called,
  uncalled: (lesion) => !lesion.called,
  corrected: (lesion) => lesion.corrected,
};

const ALL_DONE = tr("All done: every lesion is confirmed.");

let rows = new Map();
let current = null;

function makeRow(lesion) {
  const marks = [
    pluralize("{count} frame", "{count} frames", lesion.count),
    lesion.one_frame && tr("one decides"),
    lesion.proposed.length > 0 && tr("{count} runs", { count: lesion.proposed.length }),
    lesion.corrected && tr("corrected"),
  ].filter(Boolean);
  const node = element(`li.${lesion.style ?? ""}`, {},
    element("button", { onclick: () => openLesion(lesion.id), title: lesion.title },
      element("b", {}, lesion.title),
      element("span.chance", {}, lesion.chance ?? ""),
      element("span.call", {}, lesion.headline),
      element("span.note", {}, marks.join(" · "), lesion.done && element("span.done", {}, " ✓ ", lesion.called ? tr("confirmed") : tr("seen")))));
  return { lesion, node };
}

function openLesion(id) {
  current = id;
  go(rows.get(id).lesion.opens);
}

function applyFilter() {
  const [text, wanted] = [searchable($("#find").value), FILTERS[$("#filter").value]];
  let done = 0;
  for (const { lesion, node } of rows.values()) {
    node.hidden = !(searchable(lesion.title).includes(text) && wanted(lesion));
    done += lesion.done;
  }
  const count = pluralize("{count} lesion", "{count} lesions", rows.size);
  const order = state.mode === "review" && rows.size > 1 && tr("least certain first");
  $("#tally").textContent = done === rows.size ? ALL_DONE
    : [count, order, done && tr("{done} confirmed", { done })].filter(Boolean).join(" · ");
}

function showAll() {
  const fresh = new Map(state.run.lesions.map((lesion) => [lesion.id, lesion]));
  const ids = [...rows.keys()].filter((id) => fresh.has(id));
  const added = [...fresh.keys()].filter((id) => !rows.has(id));
  ids.splice(ids.indexOf(current) + 1, 0, ...added);
  rows = new Map(ids.map((id) => [id, makeRow(fresh.get(id))]));
  fill($("#worklist"), [...rows.values()].map((row) => row.node));
}

function showCurrent() {
  const { lesion } = state;
  const row = makeRow(lesion);
  $("#worklist [aria-current]")?.removeAttribute("aria-current");
  rows.get(lesion.id).node.replaceWith(row.node);
  rows.set(lesion.id, row);
  row.node.setAttribute("aria-current", "true");
  current = lesion.id;
  applyFilter();
  row.node.scrollIntoView({ block: "nearest" });
}

/** Go to the next listed lesion that is neither confirmed nor `passed`, or say that none is left. */
export function nextOpenLesion(passed) {
  const open = [...rows.values()].filter((row) => !row.lesion.done).length;
  const next = after([...rows.values()], rows.get(current))
    .find(({ lesion, node }) => !lesion.done && !node.hidden && !passed.has(lesion.id));
  if (next) openLesion(next.lesion.id);
  else if (open) toast(tr("This list is finished. Lesions of the run that are not confirmed: {open}.", { open }));
  else toast(ALL_DONE);
}

function stepLesion(by) {
  const ids = [...rows].filter(([id, row]) => id === current || !row.node.hidden).map(([id]) => id);
  const next = ids[ids.indexOf(current) + by];
  if (next !== undefined) openLesion(next);
}

export function startWorklist() {
  declare(tr("Everywhere"), {
    "next-lesion": { label: tr("Next lesion"), keys: ["j", "ArrowDown"], repeats: true, run: () => stepLesion(1) },
    "last-lesion": { label: tr("Previous lesion"), keys: ["k", "ArrowUp"], repeats: true, run: () => stepLesion(-1) },
  });
  on("run", showAll);
  on("lesion", showCurrent);
  on("status", () => {
    Object.assign($("#unmatched"), { hidden: !state.status.unmatched, textContent: state.status.unmatched });
  });
  $("#find").addEventListener("input", applyFilter);
  $("#find").addEventListener("keydown", (event) => {
    if (event.isComposing) return; // The key belongs to the input method.
    if (event.key === "Enter") $("#worklist li:not([hidden]) button")?.click();
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
  });
  $("#filter").addEventListener("change", (event) => {
    applyFilter();
    event.target.blur();
  });
}
