// The lesion's frames in a row under the editor, and moving between them.

import { declare } from "./commands.js";
import { $, fill } from "./dom.js";
import { go, nextShown } from "./server.js";
import { on, state } from "./state.js";
import { tile } from "./tiles.js";
import { tr } from "./translation.js";

const EACH_SIDE = 60; // A whole examination's other frames are in the contact sheet.

function stepFrame(by) {
  const { frames } = state.lesion;
  const at = frames.findIndex((frame) => frame.id === nextShown());
  if (at >= 0 && frames[at + by]) go(frames[at + by].id);
}

function showStrip() {
  const { lesion, frame: shown } = state;
  const near = lesion.frames.filter((frame) => Math.abs(frame.number - shown.number) <= EACH_SIDE);
  fill($("#strip"), near.map((frame) =>
    tile(frame, "strip", { "aria-current": frame.id === shown.id, onclick: () => go(frame.id) })));
  $("#strip [aria-current=true]").scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function startStrip() {
  const step = (label, key, by) =>
    ({ label, keys: [key], screen: "editor", repeats: true, run: () => stepFrame(by) });
  declare(tr("Frame"), {
    "next-frame": step(tr("Next frame"), "ArrowRight", 1),
    "last-frame": step(tr("Previous frame"), "ArrowLeft", -1),
  });
  on("frame", showStrip);
  $("#strip").addEventListener("wheel", (event) => ($("#strip").scrollLeft += event.deltaY), { passive: true });
}
