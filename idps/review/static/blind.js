// Beside a frame in a blind review: leaving it out, and finishing the lesion.

import { declare } from "./commands.js";
import { $, element, fill } from "./dom.js";
import { button, frameHeading, leaveOut, showChosenInstead } from "./frame-panel.js";
import { nextShown, send } from "./server.js";
import { on, state } from "./state.js";
import { tr } from "./translation.js";
import { nextOpenLesion } from "./worklist.js";

const setDone = (checked) =>
  send({ do: "set", frames: state.lesion.frames.filter((frame) => frame.movable).map((frame) => frame.id), values: { checked } });

let finishing = false;

/** A second Enter before the next lesion is shown would skip that lesion. */
async function finish() {
  const { id } = state.frame;
  if (finishing || nextShown() !== id) return;
  finishing = true;
  const failure = !state.lesion.done && (await setDone(true));
  finishing = false;
  if (!failure && nextShown() === id) nextOpenLesion(new Set());
}

function showPanel() {
  fill($("#task"),
    element("h2", {}, tr("Blind choice of frames")),
    element("p.note", {}, tr("Leave out the frames that do not show the lesion well, and split an examination that shows several lesions. No prediction or pathology is shown.")),
    button("finish", [tr("Done, next lesion"), element("kbd", {}, "Enter")], "primary"));
  if (showChosenInstead()) return;
  fill($("#frame"), frameHeading(), element("div.actions", {}, button("leave-out", state.frame.left_out ? tr("Put back") : tr("Leave out"))));
}

export function startBlind() {
  declare(tr("Frame"), {
    finish: { label: tr("Finish this lesion, and go on"), keys: ["Enter"], run: finish },
    "leave-out": leaveOut,
  });
  on("frame chosen", showPanel);
}
