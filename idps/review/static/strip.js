// The lesion's frames in a row under the editor, and moving between them.

import { declare } from "./commands.js";
import { $, fill } from "./dom.js";
import { go, heading } from "./server.js";
import { on, state } from "./state.js";
import { tile } from "./tiles.js";

const EACH_SIDE = 60; // A whole examination's other frames are in the contact sheet.

/** Go to the next or previous frame, and say whether there was one. */
export function stepFrame(by, wanted = () => true) {
  const frames = state.lesion.frames.filter((frame) => frame.id === heading() || wanted(frame));
  const next = frames[frames.findIndex((frame) => frame.id === heading()) + by];
  if (next) go(next.id);
  return Boolean(next);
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
  declare("Frame", {
    "next-frame": step("Next frame", "ArrowRight", 1),
    "last-frame": step("Previous frame", "ArrowLeft", -1),
  });
  on("frame", showStrip);
  $("#strip").addEventListener("wheel", (event) => ($("#strip").scrollLeft += event.deltaY), { passive: true });
}
