// Starts each part of the page, and keeps the header.

import { declare, startCommands } from "./commands.js";
import { $ } from "./dom.js";
import { startEditor } from "./editor.js";
import { startFindings } from "./findings.js";
import { startFramePanel } from "./frame-panel.js";
import { startGrouping } from "./grouping.js";
import { go, nextShown, send } from "./server.js";
import { startSheet } from "./sheet.js";
import { on, state } from "./state.js";
import { startStrip } from "./strip.js";
import { startToolbars } from "./toolbars.js";
import { startVerdict } from "./verdict.js";
import { startWorklist } from "./worklist.js";

function showSaved() {
  const { pending, offline, status } = state;
  const [kind, text] = offline ? ["error", offline]
    : pending.length ? ["busy", "Saving…"]
    : status.problem ? ["error", `Saved, but the tables are behind: ${status.problem}`]
    : status.behind ? ["", "Saved · tables and reports will follow"]
    : ["", status.undo || status.redo ? "Saved · tables and reports are up to date" : ""];
  Object.assign($("#saved"), { className: kind, textContent: text, title: text });
}

const SCREENS = { editor: "Correct one frame", findings: "Confirm or reject each finding", sheet: "Group and drop frames" };

const undoOrRedo = (direction, label, keys) => ({
  label, keys, doubles: true,
  title: () => (state.status[direction] ? `${label}: ${state.status[direction]}` : label),
  enabled: () => state.status[direction] || state.pending.length,
  run: () => send({ do: direction }),
});
const switchTo = (screen, label, key) =>
  ({ label, keys: [key], run: () => go(nextShown(), state.screen === screen ? "editor" : screen) });

declare("Everywhere", {
  undo: undoOrRedo("undo", "Undo", ["Ctrl+z"]),
  redo: undoOrRedo("redo", "Redo", ["Ctrl+Shift+z", "Ctrl+y"]),
  "switch-sheet": switchTo("sheet", "Frame or contact sheet", "g"),
  "switch-findings": switchTo("findings", "Frame or findings", "d"),
  ...Object.fromEntries(Object.entries(SCREENS).map(
    ([screen, label]) =>
      [screen, { label, pressed: () => state.screen === screen, run: () => go(nextShown(), screen) }])),
});

on("screen", () => {
  for (const screen of Object.keys(SCREENS)) $(`#${screen}`).hidden = state.screen !== screen;
});
on("lesion", () => ($("#title").textContent = state.lesion.title));
on("status pending offline", showSaved);
on("run", () => {
  for (const [name, colour] of Object.entries(state.run.palette)) {
    document.documentElement.style.setProperty(`--${name}`, colour);
  }
});

startWorklist();
startStrip();
startToolbars();
startEditor();
startVerdict();
startFramePanel();
startSheet();
startFindings();
startGrouping();
startCommands();

const [frame, screen] = location.hash.slice(1).split("/");
go(frame, Object.hasOwn(SCREENS, screen) ? screen : "editor");
