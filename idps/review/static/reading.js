// A reader's answer for one lesion, and the time that it took.

import { declare } from "./commands.js";
import { $, element, fill } from "./dom.js";
import { button } from "./frame-panel.js";
import { send } from "./server.js";
import { on, state, update } from "./state.js";
import { tr } from "./translation.js";

const CONFIDENCE = [1, 2, 3, 4, 5];
const CALL_KEYS = ["S", "D"];

let number = null;
let [spentMs, since] = [0, null];

/** Time counts only while the page can be seen. */
function elapsedMs() {
  const now = performance.now();
  spentMs += since === null ? 0 : now - since;
  since = document.hidden ? null : now;
  return spentMs;
}

function showForm() {
  const { reading } = state;
  if (reading.number === number) return;
  [number, spentMs, since] = [reading.number, 0, null];
  elapsedMs();
  fill($("#task"),
    element("p.note", {}, tr("{reader}, round {round} of 2", reading)),
    element("h2", {}, tr("How deep is the invasion?")),
    state.lesion.frames.length > 1 && element("p", {}, tr("Look at all {count} frames, with ← and →.", { count: state.lesion.frames.length })),
    element("div.segments", {}, reading.calls.map((call, at) => button(`call-${at}`, [call, element("kbd", {}, CALL_KEYS[at])]))),
    element("h3", {}, tr("How sure are you?")),
    element("div.segments", {}, CONFIDENCE.map((level) => button(`confidence-${level}`, level))),
    element("p.note", {}, tr("1 is a guess, and 5 is certain.")),
    button("answer", [tr("Save, next lesion"), element("kbd", {}, "Enter")], "primary"),
    element("p.note", {}, tr("A saved answer cannot be changed. For a break, close this page.")));
  update({ answer: {} });
}

export function startReading() {
  const choose = (label, key, name, value) => ({
    label, keys: [key], pressed: () => state.answer[name] === value(),
    run: () => update({ answer: { ...state.answer, [name]: value() } }),
  });
  declare(tr("Answer"), {
    "call-0": choose(tr("Shallow invasion"), "s", "call", () => state.reading.calls[0]),
    "call-1": choose(tr("Deep invasion"), "d", "call", () => state.reading.calls[1]),
    ...Object.fromEntries(CONFIDENCE.map((level) =>
      [`confidence-${level}`, choose(tr("Confidence {level}", { level }), `${level}`, "confidence", () => level)])),
    answer: {
      label: tr("Save the answer, and go on"), keys: ["Enter"],
      enabled: () => state.answer.call && state.answer.confidence && !state.pending.length,
      run: () => send({ number, ...state.answer, seconds: elapsedMs() / 1000 }),
    },
  });
  on("reading", showForm);
  document.addEventListener("visibilitychange", elapsedMs);
}
