// What a click and a drag mean with each tool.

import { askFor } from "./dialogs.js";
import { element, format } from "./dom.js";
import { send } from "./server.js";
import { state } from "./state.js";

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

function askForScale({ points: [from, to] }) {
  const pixels = Math.hypot(to[0] - from[0], to[1] - from[1]);
  const [frame, frames] = [state.frame.id, state.lesion.frames.filter((each) => each.movable)];
  askFor({
    title: "How long is this line?",
    note: format("It is {pixels} pixels of the image.", { pixels: Math.round(pixels) }),
    fields: [
      element("div.row", {},
        element("input", { name: "length", inputmode: "decimal", autocomplete: "off", required: true, "aria-label": "Length" }),
        element("select", { name: "unit", "aria-label": "Unit" },
          element("option", { value: 1000 }, "mm"), element("option", { value: 1 }, "µm"))),
      frames.length > 1 && element("label", {},
        element("input", { type: "checkbox", name: "all" }), " Every frame of this lesion has the same zoom"),
    ].filter(Boolean),
    action: "Set the scale",
    submit({ length, unit, all }) {
      const scale = (Number(length.replace(",", ".")) * unit) / pixels;
      if (!(scale > 0 && Number.isFinite(scale))) return new Error("Give a number, such as 2.5.");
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
    name: "Inspect", label: "Inspect and pan", key: "v", kinds: ["vessel", "ava"],
    hint: "Point at a vessel for its measurements. Press 1–4 to change its type, or Delete to erase it.",
  },
  retype: {
    name: "Type", label: "Change the type", key: "t", kinds: ["vessel"], gesture: "lasso", typed: true,
    hint: "Click a vessel, or draw round several.",
    click: (thing) => pick("retype", thing, state.type),
    drag: (sketch) => draw("retype", sketch, { type: state.type }),
  },
  paint: {
    name: "Paint", label: "Paint a vessel", key: "b", kinds: [], gesture: "brush", typed: true,
    hint: "Draw along a missed vessel, with the brush as wide as it is.",
    drag: (sketch) => draw("paint", sketch, { type: state.type }),
  },
  erase: {
    name: "Erase", label: "Erase vessels", key: "e", kinds: ["vessel"], gesture: "brush", colour: "#ff7b72",
    hint: "Click a vessel to erase all of it, or brush over a part.",
    click: remove,
    drag: (sketch) => draw("erase", sketch),
  },
  artefact: {
    name: "Artefact", label: "Mark an artefact", key: "x", kinds: ["vessel", "ava"], gesture: "lasso", colour: "#f0a6ff",
    hint: "Draw round blood, mucus, bubbles or glare, or click what was mistaken.",
    click: (thing) => pick("artefact", thing),
    drag: (sketch) => draw("artefact", sketch),
  },
  ava: {
    name: "AVA", label: "Add or remove an avascular area", key: "a", kinds: ["ava"], gesture: "lasso", colour: "#2fd6a5",
    hint: "Draw round an avascular area to add it. Click one to remove it.",
    click: remove,
    drag: (sketch) => draw("add_ava", sketch),
  },
  outline: {
    name: "Lesion", label: "Outline the lesion", key: "o", kinds: [], gesture: "lasso",
    hint: "Draw round the lesion: only what is inside is measured. Hold Shift to add another part.",
    drag: (sketch, event) => draw("outline", sketch, { adds: event.shiftKey }),
  },
  scale: {
    name: "Scale", label: "Set the scale", key: "s", kinds: [], gesture: "line",
    hint: "Drag along something of known size, such as forceps or the hood.",
    drag: askForScale,
  },
};
