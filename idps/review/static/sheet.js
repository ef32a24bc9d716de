// The contact sheet: every frame of a folder or video, lesion by lesion, and choosing among them.

import { declare } from "./commands.js";
import { $, element, fill } from "./dom.js";
import { confirmOneLesion, mergeInto, proposal } from "./grouping.js";
import { go } from "./server.js";
import { on, state, update } from "./state.js";
import { tile } from "./tiles.js";
import { pluralize, tr } from "./translation.js";

let anchor = null;
let drawn = null;

const allIds = () => state.groups.flatMap((group) => group.frames.map((frame) => frame.id));

function choose(id, { shiftKey, ctrlKey, metaKey } = {}) {
  const [ids, adding] = [allIds(), ctrlKey || metaKey];
  const chosen = new Set(adding ? state.chosen : []);
  if (shiftKey && ids.includes(anchor)) {
    const [from, to] = [ids.indexOf(anchor), ids.indexOf(id)].sort((a, b) => a - b);
    for (const each of ids.slice(from, to + 1)) chosen.add(each);
  } else {
    if (!chosen.delete(id)) chosen.add(id);
    anchor = id;
  }
  update({ chosen });
  if (!shiftKey && !adding) go(id);
}

function groupSection(group) {
  const ids = group.frames.map((frame) => frame.id);
  const action = (text, onclick) => element("button", { onclick }, text);
  return element(`section.${group.style ?? ""}`, { "aria-label": group.title },
    element("div.heading", {},
      element("h2", {}, group.title),
      element("span.call", {}, group.headline, group.chance && ` · ${group.chance}`),
      element("span.note", {}, pluralize("{count} frame", "{count} frames", group.count)),
      group.too_long && action(tr("This is one lesion"), () => confirmOneLesion(group)),
      action(tr("Choose all"), () => update({ chosen: new Set(ids) })),
      state.run.lesions.length > 1 && action(tr("Merge into…"), () => mergeInto(group))),
    proposal(group),
    element("div.grid", {}, group.frames.map((frame) => tile(frame, "sheet", {
      onclick: (event) => choose(frame.id, event),
      ondblclick: () => go(frame.id, "editor"),
    }))));
}

function showGroups() {
  const content = state.groups && JSON.stringify(state.groups);
  if (content === drawn) return; // Rebuilding the tiles would swallow a double click.
  const opening = !drawn || !$(`#groups [data-frame="${state.frame.id}"]`);
  drawn = content;
  fill($("#groups"), state.groups?.map(groupSection) ?? []);
  const ids = new Set(state.groups ? allIds() : []);
  update({ chosen: new Set([...state.chosen].filter((id) => ids.has(id))) });
  if (opening) $(`#groups [data-frame="${state.frame.id}"]`)?.scrollIntoView({ block: "center" });
}

function showChosen() {
  for (const node of $("#groups").querySelectorAll(".tile")) {
    node.setAttribute("aria-pressed", state.chosen.has(node.dataset.frame));
  }
  $("#chosen").textContent = state.chosen.size ? pluralize("{count} frame chosen", "{count} frames chosen", state.chosen.size) : tr("Click to choose");
}

function step(by) {
  const ids = allIds();
  const next = ids[ids.indexOf(ids.includes(anchor) ? anchor : state.frame.id) + by];
  if (!next) return;
  choose(next);
  $(`#groups [data-frame="${next}"]`).scrollIntoView({ block: "nearest" });
}

export function startSheet() {
  const inSheet = (label, key, run) => ({ label, keys: [key], screen: "sheet", repeats: true, run });
  declare(tr("Contact sheet"), {
    "choose-next": inSheet(tr("Choose the next frame"), "ArrowRight", () => step(1)),
    "choose-last": inSheet(tr("Choose the previous frame"), "ArrowLeft", () => step(-1)),
    "choose-all": inSheet(tr("Choose all"), "Ctrl+a", () => update({ chosen: new Set(allIds()) })),
    "choose-none": inSheet(tr("Choose none"), "Escape", () => update({ chosen: new Set() })),
    ...(state.mode === "review" && { open: inSheet(tr("Open the frame"), "Enter", () => go(state.frame.id, "editor")) }),
  });
  on("groups", showGroups);
  on("chosen", showChosen);
  $("#tile-size").addEventListener("input", ({ target }) => $("#groups").style.setProperty("--tile", `${target.value}px`));
}
