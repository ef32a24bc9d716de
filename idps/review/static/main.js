// Starts each part of the page, and keeps the header.

import { declare, startCommands } from "./commands.js";
import { $ } from "./dom.js";
import { startEditor } from "./editor.js";
import { startFramePanel } from "./frame-panel.js";
import { startGrouping } from "./grouping.js";
import { go, heading, send } from "./server.js";
import { startSheet } from "./sheet.js";
import { on, state } from "./state.js";
import { startStrip } from "./strip.js";
import { startToolbars } from "./toolbars.js";
import { startVerdict } from "./verdict.js";
import { startWorklist } from "./worklist.js";

function showSaved() {
  const { pending, offline, status } = state;
  const [kind, text] = offline ? ["error", "idps review has stopped"]
    : pending.length ? ["busy", "Saving…"]
    : status.problem ? ["error", `Saved, but the tables are behind: ${status.problem}`]
    : status.behind ? ["", "Saved · tables and reports will follow"]
    : ["", status.undo || status.redo ? "Saved · tables and reports are up to date" : ""];
  Object.assign($("#saved"), { className: kind, textContent: text, title: text });
}

const retrace = (direction, keys) => ({
  label: direction === "undo" ? "Undo" : "Redo",
  title: () => `${direction === "undo" ? "Undo" : "Redo"}${state.status[direction] ? `: ${state.status[direction]}` : ""}`,
  keys,
  enabled: () => state.status[direction] || state.pending.length,
  run: () => send({ do: direction }),
});

declare("Everywhere", {
  undo: retrace("undo", ["Ctrl+z"]),
  redo: retrace("redo", ["Ctrl+Shift+z", "Ctrl+y"]),
  switch: {
    label: "Frame or contact sheet",
    keys: ["g"],
    run: () => go(heading(), state.screen === "sheet" ? "editor" : "sheet"),
  },
  ...Object.fromEntries([["editor", "Correct one frame"], ["sheet", "Group and drop frames"]].map(
    ([screen, label]) =>
      [screen, { label, pressed: () => state.screen === screen, run: () => go(heading(), screen) }])),
});

on("screen", () => {
  $("#editor").hidden = state.screen !== "editor";
  $("#sheet").hidden = state.screen !== "sheet";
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
startGrouping();
startCommands();

const [frame, screen] = location.hash.slice(1).split("/");
go(frame, screen === "sheet" ? screen : "editor");
