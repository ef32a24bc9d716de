// Starts each part of the page, and keeps the header.

import { startBlind } from "./blind.js";
import { declare, startCommands } from "./commands.js";
import { $, format } from "./dom.js";
import { startEditor, startEditing } from "./editor.js";
import { startFindings } from "./findings.js";
import { startFramePanel } from "./frame-panel.js";
import { startGrouping } from "./grouping.js";
import { startReading } from "./reading.js";
import { ask, go, nextShown, send } from "./server.js";
import { startSheet } from "./sheet.js";
import { on, state } from "./state.js";
import { startStrip } from "./strip.js";
import { startLayers, startToolbars } from "./toolbars.js";
import { startAdvice, startVerdict } from "./verdict.js";
import { startWorklist } from "./worklist.js";

function showSaved() {
  const { pending, offline, status } = state;
  const [kind, text] = offline ? ["error", offline]
    : pending.length ? ["busy", "Saving…"]
    : status.problem ? ["error", format("Saved, but the tables are behind: {problem}", status)]
    : status.behind ? ["", "Saved · tables and reports will follow"]
    : ["", status.undo || status.redo ? "Saved · tables and reports are up to date" : ""];
  Object.assign($("#saved"), { className: kind, textContent: text, title: text });
}

const SCREENS = { editor: "Show one frame", findings: "Confirm or reject each finding", sheet: "Group and drop frames" };

function declareScreen(screen, label, key) {
  const show = (name) => ({ label: SCREENS[name], pressed: () => state.screen === name, run: () => go(nextShown(), name) });
  declare("Everywhere", {
    editor: show("editor"),
    [screen]: show(screen),
    [`switch-${screen}`]: { label, keys: [key], run: () => go(nextShown(), state.screen === screen ? "editor" : screen) },
  });
}

function startChoosing() {
  const undoOrRedo = (direction, label, title, keys) => ({
    label, keys, doubles: true,
    title: () => (state.status[direction] ? format(title, state.status) : label),
    enabled: () => state.status[direction] || state.pending.length,
    run: () => send({ do: direction }),
  });
  declare("Everywhere", {
    undo: undoOrRedo("undo", "Undo", "Undo: {undo}", ["Ctrl+z"]),
    redo: undoOrRedo("redo", "Redo", "Redo: {redo}", ["Ctrl+Shift+z", "Ctrl+y"]),
  });
  declareScreen("sheet", "Frame or contact sheet", "g");
  startWorklist();
  startSheet();
  startGrouping();
}

const MODES = {
  review: [
    startChoosing, () => declareScreen("findings", "Frame or findings", "d"),
    startToolbars, startLayers, startEditing, startVerdict, startAdvice, startFramePanel, startFindings,
  ],
  blind: [startChoosing, startBlind],
  unassisted: [startReading],
  assisted: [startReading, startLayers, startVerdict],
};

const { mode } = await ask("status");
state.mode = document.body.dataset.mode = mode;
for (const node of document.querySelectorAll("[data-modes]")) {
  if (!node.dataset.modes.split(" ").includes(mode)) node.remove();
}

on("screen", () => {
  for (const screen of Object.keys(SCREENS)) $(`#${screen}`).hidden = state.screen !== screen;
});
on("lesion", () => ($("#title").textContent = state.lesion.title));
on("status pending offline", showSaved);
on("run", () => {
  for (const [name, colour] of Object.entries(state.run.palette ?? {})) {
    document.documentElement.style.setProperty(`--${name}`, colour);
  }
});
for (const start of [startStrip, startEditor, ...MODES[mode], startCommands]) start();

// Frames are chosen with all of a lesion's in sight.
const [frame, screen = mode === "blind" && !frame ? "sheet" : "editor"] = location.hash.slice(1).split("/");
go(frame, $(`header [data-command="${CSS.escape(screen)}"]`) && Object.hasOwn(SCREENS, screen) ? screen : "editor");
