// What can be said of a whole frame, and the list of what has been drawn on it.

import { declare } from "./commands.js";
import { $, after, element, fill } from "./dom.js";
import { allLeftOut } from "./grouping.js";
import { go, nextShown, send } from "./server.js";
import { on, state, update } from "./state.js";
import { pluralize, tr } from "./translation.js";
import { nextOpenLesion } from "./worklist.js";

const set = (values) => send({ do: "set", frames: [state.frame.id], values });
export const button = (command, text, kind = "") => element(`button.${kind}`, { "data-command": command }, text);
const cross = (label, onclick) => element("button.quiet", { "aria-label": label, title: label, onclick }, "×");

function choice(label, name, options) {
  const { switches, editable } = state.frame;
  return element("div.choice", { role: "group", "aria-label": label }, element("span", {}, label),
    element("div.segments", {}, [[tr("Model"), null], ...options].map(([text, value]) => element("button", {
      "aria-pressed": switches[name] === value, disabled: !editable, onclick: () => set({ [name]: value }),
    }, text))));
}

/** In the contact sheet, the panel must not act on a frame other than the chosen ones. */
const othersChosen = () => state.screen === "sheet" && [...state.chosen].some((id) => id !== state.frame.id);

export function showChosenInstead() {
  if (!othersChosen()) return false;
  fill($("#frame"), element("h3", {}, pluralize("{count} frame chosen", "{count} frames chosen", state.chosen.size)),
    element("div.actions", {}, button("drop", allLeftOut() ? tr("Put back") : tr("Leave out"))));
  return true;
}

export function frameHeading() {
  const { frame: { number, name, time }, lesion: { count } } = state;
  return element("h3", {}, tr("Frame {number} of {count}", { number, count }),
    element("span.note", { title: name }, [time, name].filter(Boolean).join(" · ")));
}

function showPanel() {
  $("#frame").hidden = state.screen === "findings"; // They are of all the frames.
  if (showChosenInstead()) return;
  const { frame } = state;
  const { switches } = frame;
  const light = (paths, radius) => () =>
    update({ spotlight: paths.map((points) => ({ points, radius, closed: !radius, colour: "#fff" })) });
  const edit = ({ words, fingerprint, paths, radius }) => element("li",
    { onpointerenter: light(paths, radius), onpointerleave: light([]) },
    words,
    cross(tr("Take back: {words}", { words }), () => send({ do: "retract", frame: frame.id, edit: fingerprint })));
  const [todo, done] = state.lesion.frames.some(usable) ? [tr("Confirm as right"), tr("Confirmed")] : [tr("Mark as seen"), tr("Seen")];
  fill($("#frame"),
    frameHeading(),
    element("div.actions", {},
      button("confirm", switches.checked ? ["✓ ", done] : todo, switches.checked ? "" : "primary"),
      button("leave-out", switches.left_out ? tr("Put back") : tr("Leave out")),
      (frame.refused || switches.taken_in) && button("take-in", switches.taken_in ? tr("Taken in") : tr("Take in"))),
    choice(tr("Surface"), "flatness", [[tr("Flat"), 1], [tr("Nodular"), 0]]),
    choice(tr("Background"), "background_color", [[tr("Brownish"), 1], [tr("Not brownish"), 0]]),
    element("ul.edits", {},
      frame.edits.map(edit).reverse(),
      switches.um_per_px && element("li", {}, tr("Scale: {scale} µm a pixel", frame), cross(tr("Take back the scale"), () => set({ um_per_px: null })))));

  const offer = switches.left_out ? button("leave-out", tr("Put it back")) : frame.refused && button("take-in", tr("Take it in"));
  fill($("#banner .offer"), offer);
}

let confirming = false;
// Frames and lesions that Enter went past and could not confirm, such as those with a missing file.
const [passedFrames, passedLesions] = [new Set(), new Set()];

const usable = (frame) => frame.status === "scored";
/** In a lesion without a usable frame, confirming one says that the lesion was seen. */
const confirmable = () => state.frame.editable || (state.frame.movable && !state.lesion.frames.some(usable));

/** A second Enter before the next frame is shown would skip that frame. */
async function confirmAndGoOn() {
  const { id, switches } = state.frame;
  if (confirming || nextShown() !== id) return;
  confirming = true;
  if (!confirmable()) passedFrames.add(id);
  const failure = confirmable() && !switches.checked && (await set({ checked: true }));
  confirming = false;
  if (failure || nextShown() !== id) return;
  const { frames } = state.lesion;
  const next = after(frames, frames[state.frame.number - 1])
    .find((frame) => usable(frame) && !frame.checked && !passedFrames.has(frame.id));
  if (next) return go(next.id);
  if (!state.lesion.done) passedLesions.add(state.lesion.id);
  nextOpenLesion(passedLesions);
}

const toggle = (name, label, key, enabled) => ({
  label, keys: [key], enabled: () => state.screen !== "findings" && !othersChosen() && enabled(),
  pressed: () => state.frame.switches[name],
  run: () => set({ [name]: !state.frame.switches[name] }),
});
export const leaveOut = toggle("left_out", tr("Leave out, or put back"), "l", () => state.frame.movable);

export function startFramePanel() {
  declare(tr("Frame"), {
    onwards: { label: tr("Confirm, and go on"), keys: ["Enter"], screen: "editor", run: confirmAndGoOn },
    confirm: toggle("checked", tr("Confirm the whole frame as right"), "c", () => confirmable() || state.frame.checked),
    "leave-out": leaveOut,
    "take-in": toggle("taken_in", tr("Take a rejected frame in"), "i", () => state.frame.refused || state.frame.switches.taken_in),
  });
  on("frame chosen", showPanel);
}
