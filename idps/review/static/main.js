// Starts each part of the page, and keeps the header.

import { startBlind } from "./blind.js";
import { declare, startCommands } from "./commands.js";
import { $ } from "./dom.js";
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
import { tr } from "./translation.js";
import { startAdvice, startVerdict } from "./verdict.js";
import { startWorklist } from "./worklist.js";

function showSaved() {
  const { pending, offline, status } = state;
  const [kind, text] = offline ? ["error", offline]
    : pending.length ? ["busy", tr("Saving…")]
    : status.problem ? ["error", tr("Saved, but the tables are behind: {problem}", status)]
    : status.behind ? ["", tr("Saved · tables and reports will follow")]
    : ["", status.undo || status.redo ? tr("Saved · tables and reports are up to date") : ""];
  Object.assign($("#saved"), { className: kind, textContent: text, title: text });
}

const SCREENS = { editor: tr("Show one frame"), findings: tr("Confirm or reject each finding"), sheet: tr("Group and drop frames") };

function declareScreen(screen, label, key) {
  const show = (name) => ({ label: SCREENS[name], pressed: () => state.screen === name, run: () => go(nextShown(), name) });
  declare(tr("Everywhere"), {
    editor: show("editor"),
    [screen]: show(screen),
    [`switch-${screen}`]: { label, keys: [key], run: () => go(nextShown(), state.screen === screen ? "editor" : screen) },
  });
}

function startChoosing() {
  const undoOrRedo = (direction, label, title, keys) => ({
    label, keys, doubles: true,
    title: () => (state.status[direction] ? title() : label),
    enabled: () => state.status[direction] || state.pending.length,
    run: () => send({ do: direction }),
  });
  declare(tr("Everywhere"), {
    undo: undoOrRedo("undo", tr("Undo"), () => tr("Undo: {undo}", state.status), ["Ctrl+z"]),
    redo: undoOrRedo("redo", tr("Redo"), () => tr("Redo: {redo}", state.status), ["Ctrl+Shift+z", "Ctrl+y"]),
  });
  declareScreen("sheet", tr("Frame or contact sheet"), "g");
  startWorklist();
  startSheet();
  startGrouping();
}

const MODES = {
  review: [
    startChoosing, () => declareScreen("findings", tr("Frame or findings"), "d"),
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
