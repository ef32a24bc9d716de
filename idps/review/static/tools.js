// What a click and a drag mean with each tool.

import { askFor } from "./dialogs.js";
import { element } from "./dom.js";
import { send } from "./server.js";
import { state } from "./state.js";
import { tr } from "./translation.js";

/** Act on the whole of a vessel or an avascular area. */
export function pick(action, thing, type = null) {
  const target = thing.kind === "ava" ? { ava: thing.outline } : { vessel: thing.at };
  return send({ do: "pick", frame: state.frame.id, action, type, ...target });
}

export const remove = (thing) => pick(thing.kind === "ava" ? "remove_ava" : "erase", thing);

function draw(action, sketch, more = {}) {
  const edit = { action, paths: [sketch.points], radius: sketch.radius, type: more.type };
  return send({ do: "draw", frame: state.frame.id, edit, adds: more.adds }, { sketch });
}

/** It may have full-width digits or a decimal comma. "1,500" could be either of two numbers. */
function numberIn(typed) {
  const text = typed.normalize("NFKC").trim();
  return /^[1-9]\d{0,2},\d{3}$/.test(text) ? NaN : Number(text.replace(/[,。]/, "."));
}

function askForScale({ points: [from, to] }) {
  const pixels = Math.hypot(to[0] - from[0], to[1] - from[1]);
  const [frame, frames] = [state.frame.id, state.lesion.frames.filter((each) => each.movable)];
  askFor({
    title: tr("How long is this line?"),
    note: tr("It is {pixels} pixels of the image.", { pixels: Math.round(pixels) }),
    fields: [
      element("div.row", {},
        element("input", { name: "length", inputmode: "decimal", autocomplete: "off", required: true, "aria-label": tr("Length") }),
        element("select", { name: "unit", "aria-label": tr("Unit") },
          element("option", { value: 1000 }, "mm"), element("option", { value: 1 }, "µm"))),
      frames.length > 1 && element("label", {},
        element("input", { type: "checkbox", name: "all" }), " ", tr("Every frame of this lesion has the same zoom")),
    ].filter(Boolean),
    action: tr("Set the scale"),
    submit({ length, unit, all }) {
      const scale = (numberIn(length) * unit) / pixels;
      if (!(scale > 0 && Number.isFinite(scale))) return new Error(tr("Give a number, such as 2.5 or 1500."));
      const ids = all ? frames.map((each) => each.id) : [frame];
      return send({ do: "set", frames: ids, values: { um_per_px: scale } }, { quiet: true });
    },
  });
}

/**
 * `gesture` is what a drag draws, and `drag` gets it when it ends. `click` gets the thing under
 * the pointer, if it is of the `kinds`. A brush that has no such thing under it makes a dot.
 */
export const TOOLS = {
  inspect: {
    name: tr("Inspect"), label: tr("Inspect and pan"), key: "v", kinds: ["vessel", "ava"],
    hint: tr("Point at a vessel for its measurements. Press 1–4 to change its type, or Delete to erase it."),
  },
  retype: {
    name: tr("Type"), label: tr("Change the type"), key: "t", kinds: ["vessel"], gesture: "lasso", typed: true,
    hint: tr("Click a vessel, or draw round several."),
    click: (thing) => pick("retype", thing, state.type),
    drag: (sketch) => draw("retype", sketch, { type: state.type }),
  },
  paint: {
    name: tr("Paint"), label: tr("Paint a vessel"), key: "b", kinds: [], gesture: "brush", typed: true,
    hint: tr("Draw along a missed vessel, with the brush as wide as it is."),
    drag: (sketch) => draw("paint", sketch, { type: state.type }),
  },
  erase: {
    name: tr("Erase"), label: tr("Erase vessels"), key: "e", kinds: ["vessel"], gesture: "brush", colour: "#ff7b72",
    hint: tr("Click a vessel to erase all of it, or brush over a part."),
    click: remove,
    drag: (sketch) => draw("erase", sketch),
  },
  artefact: {
    name: tr("Artefact"), label: tr("Mark an artefact"), key: "x", kinds: ["vessel", "ava"], gesture: "lasso", colour: "#f0a6ff",
    hint: tr("Draw round blood, mucus, bubbles or glare, or click what was mistaken."),
    click: (thing) => pick("artefact", thing),
    drag: (sketch) => draw("artefact", sketch),
  },
  ava: {
    name: "AVA", label: tr("Add or remove an avascular area"), key: "a", kinds: ["ava"], gesture: "lasso", colour: "#2fd6a5",
    hint: tr("Draw round an avascular area to add it. Click one to remove it."),
    click: remove,
    drag: (sketch) => draw("add_ava", sketch),
  },
  outline: {
    name: tr("Lesion"), label: tr("Outline the lesion"), key: "o", kinds: [], gesture: "lasso",
    hint: tr("Draw round the lesion: only what is inside is measured. Hold Shift to add another part."),
    drag: (sketch, event) => draw("outline", sketch, { adds: event.shiftKey }),
  },
  scale: {
    name: tr("Scale"), label: tr("Set the scale"), key: "s", kinds: [], gesture: "line",
    hint: tr("Drag along something of known size, such as forceps or the hood."),
    drag: askForScale,
  },
};
