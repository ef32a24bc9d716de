// Drawing on the editor's two canvases: the frame with its overlay, and what follows the pointer.

import { pathOf } from "./scene.js";
import { state } from "./state.js";

const BACK_TO_FRONT = ["UNASSESSABLE", "AVA", "A", "B1", "B2", "B3"];
const MARK = "#f0a6ff";
const B3_EDGE = "#ffc49b"; // Its own colour is too like that of brownish mucosa.

function line(context, path, colour, width, dashes = []) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.setLineDash(dashes);
  context.stroke(path);
  context.setLineDash([]);
}

/** A line with a dark edge, which shows on any mucosa. Sizes are in pixels of the screen. */
function edgedLine(context, zoom, path, colour, dashed = false) {
  line(context, path, "#000a", 3.5 / zoom);
  line(context, path, colour, 1.6 / zoom, dashed ? [6 / zoom, 5 / zoom] : []);
}

function drawLayer(context, zoom, scene, name) {
  const colour = (context.fillStyle = state.run.palette[name]);
  const area = name === "AVA" || name === "UNASSESSABLE";
  for (const path of Object.values(scene.layers[name] ?? {})) {
    context.globalAlpha = state.opacity * (name === "AVA" ? 0.4 : area ? 0.75 : 1);
    if (!state.hollow) context.fill(path, "evenodd");
    context.globalAlpha = Math.min(1, state.opacity + 0.2);
    if (area || state.hollow) line(context, path, colour, (name === "AVA" ? 2.2 : 1.2) / zoom);
    else if (name === "B3") line(context, path, B3_EDGE, 1 / zoom);
  }
  context.globalAlpha = 1;
}

function drawMarks(context, zoom, edits) {
  for (const { action, paths, radius } of edits) {
    if (action !== "outline" && (action !== "artefact" || radius)) continue;
    for (const points of paths) {
      edgedLine(context, zoom, pathOf(points, true), action === "outline" ? "#fff" : MARK, true);
    }
  }
}

/** A bar of a round length, in the corner of the screen. */
function drawScale(context, viewport, umPerPx) {
  const most = (140 / viewport.zoom) * umPerPx;
  const decade = 10 ** Math.floor(Math.log10(most));
  const length = [5, 2, 1].map((step) => step * decade).find((each) => each <= most);
  const [x, y] = viewport.toSource([16, viewport.size[1] - 16]);
  edgedLine(context, viewport.zoom, pathOf([[x, y], [x + length / umPerPx, y]]), "#fff");
  Object.assign(context, { font: `${13 / viewport.zoom}px system-ui, sans-serif`, fillStyle: "#fff" });
  context.fillText(length < 1000 ? `${length} µm` : `${length / 1000} mm`, x, y - 7 / viewport.zoom);
}

export function drawFrame(canvas, viewport, picture, scene) {
  const context = viewport.begin(canvas);
  const { box: [left, top, right, bottom], edits, um_per_px: umPerPx } = state.frame;
  const place = [left - 0.5, top - 0.5, right - left, bottom - top];
  context.fillStyle = "#1b2027";
  context.imageSmoothingQuality = "high";
  if (picture) context.drawImage(picture, ...place);
  else context.fillRect(...place);
  if (scene && state.overlay) {
    for (const name of BACK_TO_FRONT) {
      if (!state.hiddenLayers.has(name)) drawLayer(context, viewport.zoom, scene, name);
    }
    if (!state.compare) drawMarks(context, viewport.zoom, edits);
  }
  if (umPerPx) drawScale(context, viewport, umPerPx);
}

function drawSketch(context, zoom, { points, radius, colour, closed }) {
  const path = pathOf(points, closed);
  context.globalAlpha = radius ? 0.75 : 0.22;
  context.fillStyle = colour;
  if (radius) line(context, pathOf([points[0].map((at) => at + 0.01), ...points]), colour, 2 * radius);
  else if (closed) context.fill(path);
  context.globalAlpha = 1;
  if (!radius) edgedLine(context, zoom, path, colour);
}

export function drawPointer(canvas, viewport, { things, sketches, brushAt }) {
  const context = viewport.begin(canvas);
  for (const thing of things) edgedLine(context, viewport.zoom, thing.path, "#fff");
  for (const sketch of sketches) drawSketch(context, viewport.zoom, sketch);
  if (brushAt) {
    const ring = new Path2D();
    ring.arc(...brushAt, state.brush, 0, 2 * Math.PI);
    edgedLine(context, viewport.zoom, ring, "#fff");
  }
}
