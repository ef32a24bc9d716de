// The choices round the editor: tool, vessel type, brush and layers.

import { declare } from "./commands.js";
import { $, element, fill } from "./dom.js";
import { on, state, update } from "./state.js";
import { TOOLS } from "./tools.js";
import { tr } from "./translation.js";

export const TYPES = ["A", "B1", "B2", "B3"];

const LAYERS = { A: "A", B1: "B1", B2: "B2", B3: "B3", AVA: "AVA", UNASSESSABLE: tr("Not assessed") };
const [THINNEST, THICKEST] = [1.5, 80]; // radii, in source pixels

const brushes = { paint: 4, erase: 14 };

function setBrush(radius) {
  brushes[state.tool] = Math.min(Math.max(radius, THINNEST), THICKEST);
  update({ brush: brushes[state.tool] });
}

function showChoices() {
  const tool = TOOLS[state.tool];
  $("#types").hidden = !tool.typed;
  $("#brush").hidden = tool.gesture !== "brush";
  $("#brush input").value = (100 * Math.log(state.brush / THINNEST)) / Math.log(THICKEST / THINNEST);
  $("#hint").textContent = state.compare ? tr("This is what the model saw, without your corrections.") : tool.hint;
}

function layerButton([name, label]) {
  const onclick = ({ currentTarget }) => {
    const hiddenLayers = new Set(state.hiddenLayers);
    if (!hiddenLayers.delete(name)) hiddenLayers.add(name);
    currentTarget.setAttribute("aria-pressed", !hiddenLayers.has(name));
    update({ hiddenLayers, overlay: true });
  };
  return element(`button.layer.${name}`, { "aria-pressed": true, title: tr("Show or hide: {label}", { label }), onclick },
    element("i"), label);
}

const toggle = (name, label, key, more) => ({
  label, keys: [key], screen: "editor", pressed: () => state[name],
  run: () => update({ overlay: true, [name]: !state[name] }), ...more,
});

export function startLayers() {
  declare(tr("View"), {
    overlay: toggle("overlay", tr("Show or hide the overlay"), "h"),
    hollow: toggle("hollow", tr("Outlines only"), "w"),
  });
  fill($("#layers"), Object.entries(LAYERS).map(layerButton));
  $("#opacity").addEventListener("input", ({ target }) => update({ opacity: target.value / 100, overlay: true }));
}

export function startToolbars() {
  const resize = (label, key, factor) => ({
    label, keys: [key], screen: "editor", repeats: true,
    enabled: () => state.tool in brushes, run: () => setBrush(state.brush * factor),
  });
  declare(tr("Tools"), {
    ...Object.fromEntries(Object.entries(TOOLS).map(([tool, { label, key }]) => [`tool-${tool}`, {
      label, keys: [key], screen: "editor", pressed: () => state.tool === tool,
      run: () => update({ tool, brush: brushes[tool] ?? state.brush, overlay: true, compare: false }),
    }])),
    thinner: resize(tr("Thinner brush"), "[", 1 / 1.2),
    thicker: resize(tr("Thicker brush"), "]", 1.2),
  });
  declare(tr("View"), {
    compare: toggle("compare", tr("What the model saw"), "m", { enabled: () => state.frame.reshaped }),
  });

  fill($("#tools"), Object.entries(TOOLS).map(([tool, { name }]) =>
    element("button", { "data-command": `tool-${tool}`, "data-icon": tool }, name)));
  fill($("#types"), TYPES.map((type) =>
    element(`button.${type}`, { "data-command": `type-${type}` }, element("i"), type)));
  $("#brush input").addEventListener("input", ({ target }) =>
    setBrush(THINNEST * (THICKEST / THINNEST) ** (target.value / 100)));
  on("frame tool brush compare", showChoices);
}
