// The frame on the stage: loading it, and turning the pointer's movements into edits.

import { showCard } from "./card.js";
import { declare } from "./commands.js";
import { toast } from "./dialogs.js";
import { $, element, fill } from "./dom.js";
import { drawFrame, drawPointer } from "./drawing.js";
import { fetchNeighbours, imageOf } from "./images.js";
import { Scene } from "./scene.js";
import { ask } from "./server.js";
import { on, state, update } from "./state.js";
import { TYPES } from "./toolbars.js";
import { pick, remove, TOOLS } from "./tools.js";
import { tr } from "./translation.js";
import { Viewport } from "./viewport.js";

// In pixels of the screen.
const [REACH, DRAG_FROM, SLIP, SPACING] = [7, 4, 10, 2];
const DOUBLE_CLICK_MS = 400;

const surface = $("#pointer");
const viewport = new Viewport($("#stage"), () => redraw(true));
let [shownId, picture, scene, modelScene] = [null, null, null, null];
let [pointer, drag, pinned, spaceDown] = [null, null, null, false];
let lastClick = null;
let [frameDue, drawDue] = [false, false];

const activeScene = () => (state.compare ? modelScene : scene);
// Nothing is drawn on a frame that is not yet in sight.
const editable = () => picture !== null && state.frame.editable && !state.compare;
const tool = () => TOOLS[editable() ? state.tool : "inspect"];
const place = (event) => [event.offsetX, event.offsetY];

function hovered() {
  if (!pointer || drag?.moved || !state.overlay) return null;
  const point = viewport.toSource(pointer);
  return activeScene()?.at(point, REACH / viewport.zoom, tool().kinds, state.hiddenLayers) ?? null;
}

function redraw(whole = false) {
  frameDue ||= whole;
  if (drawDue || !state.frame) return;
  drawDue = true;
  requestAnimationFrame(() => {
    if (!state.frame) return; // A reader's round has ended.
    if (frameDue) drawFrame($("#picture"), viewport, picture, activeScene());
    frameDue = drawDue = false;
    const [thing, { gesture }] = [hovered(), tool()];
    const waiting = state.pending.filter((entry) => entry.frame === shownId).map((entry) => entry.sketch);
    drawPointer(surface, viewport, {
      things: [thing, pinned?.thing].filter(Boolean),
      sketches: [...waiting, drag?.moved && drag.sketch, ...state.spotlight].filter(Boolean),
      brushAt: gesture === "brush" && pointer && viewport.toSource(pointer),
    });
    if (pinned) showCard(pinned.thing, viewport.toScreen(pinned.point), editable());
    else showCard(gesture ? null : thing, pointer, false);
    surface.style.cursor = drag?.moved && !drag.sketch ? "grabbing"
      : spaceDown || !(gesture || thing) ? "grab" : gesture ? "crosshair" : "pointer";
    $("#zoom").textContent = `${Math.round(100 * viewport.zoom)}%`;
    Object.assign(surface.dataset, { zoom: viewport.zoom, x: viewport.x, y: viewport.y, frame: picture ? shownId : "" });
  });
}

function showFrame() {
  const { frame } = state;
  scene = frame.scene && new Scene(frame.scene);
  pinned = null;
  $("#banner").hidden = !frame.notice;
  fill($("#banner"), element("span", {}, frame.notice), element("span.offer"));
  if (frame.id !== shownId) {
    [shownId, picture, modelScene, drag] = [frame.id, null, null, null];
    viewport.fit(frame.box);
  }
  if (!picture && frame.pictured) {
    const image = imageOf(frame.id);
    image.ready.then((loaded) => {
      if (state.frame?.id !== frame.id) return;
      if (!loaded) return toast(tr("The image could not be loaded."), "error");
      picture = image;
      redraw(true);
      fetchNeighbours(state.frame, state.lesion);
    });
  }
  redraw(true);
}

async function loadModelScene() {
  if (!state.compare || modelScene) return;
  const id = shownId;
  const answer = await ask("uncorrected", { frame: id }).catch((error) => toast(error.message, "error"));
  if (answer && id === shownId) modelScene = new Scene(answer);
  redraw(true);
}

const rounded = (screenPoint) => viewport.toSource(screenPoint).map((at) => Math.round(10 * at) / 10);

function onDown(event) {
  if (!state.frame || drag) return;
  document.activeElement?.blur();
  surface.setPointerCapture(event.pointerId);
  const { gesture, typed, colour = "#fff" } = tool();
  const pans = event.button !== 0 || spaceDown;
  pointer = place(event);
  drag = { id: event.pointerId, from: pointer, last: pointer, pans, thing: hovered() };
  if (gesture && !pans) {
    drag.sketch = {
      points: [rounded(pointer)],
      radius: gesture === "brush" ? state.brush : 0,
      closed: gesture === "lasso",
      colour: typed ? state.run.palette[state.type] : colour,
    };
  }
}

function onMove(event) {
  if (drag && drag.id !== event.pointerId) return;
  pointer = place(event);
  const from = (point) => Math.hypot(pointer[0] - point[0], pointer[1] - point[1]);
  if (drag && (drag.moved ||= from(drag.from) >= DRAG_FROM)) {
    if (!drag.sketch) viewport.panBy(pointer[0] - drag.last[0], pointer[1] - drag.last[1]);
    else if (from(drag.last) < SPACING) return redraw();
    else if (tool().gesture === "line") drag.sketch.points[1] = rounded(pointer);
    else drag.sketch.points.push(rounded(pointer));
    drag.last = pointer;
  }
  redraw();
}

function onUp(event) {
  if (drag?.id !== event.pointerId) return;
  const [{ moved, pans, sketch, thing }, used] = [drag, tool()];
  drag = null;
  if (pans) return redraw();
  // A hand that slips while it clicks has not drawn round anything.
  const slipped = sketch?.closed && sketch.points.every(([x, y], _, [[u, v]]) => Math.hypot(x - u, y - v) * viewport.zoom < SLIP);
  const clicked = !moved || slipped;
  const doubled = clicked && lastClick?.tool === used && event.timeStamp - lastClick.time < DOUBLE_CLICK_MS
    && Math.hypot(pointer[0] - lastClick.at[0], pointer[1] - lastClick.at[1]) < SLIP;
  lastClick = clicked ? { tool: used, time: event.timeStamp, at: pointer } : null;
  if (doubled) return redraw();
  if (!used.gesture) {
    if (!moved) pinned = thing && { thing, point: viewport.toSource(pointer) };
  } else if (clicked && thing) used.click(thing);
  else if (sketch.radius || (!clicked && sketch.points.length > (sketch.closed ? 2 : 1))) used.drag(sketch, event);
  redraw();
}

function onWheel(event) {
  event.preventDefault();
  if (!state.frame) return;
  const pixels = event.deltaY * (event.deltaMode ? 33 : 1) * (event.ctrlKey ? 4 : 1); // A pinch sets Ctrl.
  viewport.zoomBy(Math.exp(-Math.max(-200, Math.min(pixels, 200)) / 450), place(event));
}

/** What a key acts on: the thing that was clicked, or else the one under the pointer. */
const target = () => (editable() && state.tool === "inspect" ? (pinned?.thing ?? hovered()) : null);

function cancel() {
  if (!drag && !pinned) update({ tool: "inspect", compare: false });
  drag = pinned = null;
  redraw();
}

const inEditor = (label, keys, run, more) => ({ label, keys, run, screen: "editor", ...more });

export function startEditing() {
  declare(tr("Tools"), {
    ...Object.fromEntries(TYPES.map((type, index) => [`type-${type}`, inEditor(tr("Type {type}", { type }), [`${index + 1}`], () => {
      if (target()?.kind === "vessel") pick("retype", target(), type);
      update({ type });
    }, { pressed: () => state.type === type })])),
    remove: inEditor(tr("Erase what is pointed at"), ["Delete", "Backspace"], () => target() && remove(target())),
    cancel: inEditor(tr("Cancel"), ["Escape"], cancel),
  });
}

export function startEditor() {
  declare(tr("View"), {
    "zoom-in": inEditor(tr("Zoom in"), ["+", "="], () => viewport.zoomBy(1.4), { repeats: true }),
    "zoom-out": inEditor(tr("Zoom out"), ["-"], () => viewport.zoomBy(1 / 1.4), { repeats: true }),
    fit: inEditor(tr("Fit to the window"), ["0", "f"], () => viewport.fit()),
  });

  on("frame", showFrame);
  on("compare", loadModelScene);
  on("tool compare", () => (drag = pinned = null));
  on("overlay hollow compare opacity hiddenLayers", () => redraw(true));
  on("tool brush pending spotlight", redraw);
  new ResizeObserver(() => state.frame && (viewport.fitted ? viewport.fit() : redraw(true))).observe($("#stage"));

  surface.addEventListener("pointerdown", onDown);
  surface.addEventListener("pointermove", onMove);
  surface.addEventListener("pointerup", onUp);
  surface.addEventListener("pointercancel", () => (drag = null));
  surface.addEventListener("pointerleave", () => {
    pointer = null;
    redraw();
  });
  surface.addEventListener("wheel", onWheel, { passive: false });
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  for (const type of ["keydown", "keyup", "blur"]) {
    addEventListener(type, (event) => {
      if (type !== "blur" && (event.key !== " " || event.target !== document.body)) return;
      spaceDown = type === "keydown";
      redraw();
    });
  }
}
