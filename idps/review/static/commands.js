// Each action is declared once, for its keys, its buttons and its line in the help.

import { showDialog } from "./dialogs.js";
import { $, element, icon } from "./dom.js";
import { on, state } from "./state.js";
import { tr } from "./translation.js";

const MAC = /Mac/.test(navigator.platform);
const KEY_NAMES = {
  ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc",
  Ctrl: MAC ? "⌘" : "Ctrl",
};
const MOUSE = [
  [tr("Zoom"), [tr("Wheel")]],
  [tr("Pan"), [tr("Right drag"), tr("Space + drag")]],
];
const IN_SHEET = [tr("Choose frames in the sheet"), ["Shift", KEY_NAMES.Ctrl].map((key) => tr("{key} + click", { key }))];

const commands = new Map();

/**
 * Declare a group of commands by id. Each has a `label` and `run`, and may have `keys`, the
 * `screen` that it works on, and functions that say whether it is `enabled` and `pressed`.
 * It `repeats` while its key is held, and `doubles` on a double click, only if it says so.
 */
export function declare(group, entries) {
  for (const [id, entry] of Object.entries(entries)) commands.set(id, { group, keys: [], ...entry });
}

const usable = (command) =>
  state.frame && (command.screen ?? state.screen) === state.screen && (!command.enabled || command.enabled());

function spell(key) {
  const parts = key.split(/\+(?=.)/);
  return parts.map((part) => KEY_NAMES[part] ?? part.replace(/^.$/, (c) => c.toUpperCase())).join(" ");
}

function refreshButtons() {
  for (const button of document.querySelectorAll("[data-command]")) {
    const command = commands.get(button.dataset.command);
    const label = command.title?.() ?? command.label;
    button.title = command.keys.length ? `${label} (${spell(command.keys[0])})` : label;
    button.disabled = !usable(command);
    if (command.pressed) button.setAttribute("aria-pressed", Boolean(command.pressed()));
    if (button.dataset.icon && !button.querySelector("svg")) {
      button.setAttribute("aria-label", command.label);
      button.prepend(icon(button.dataset.icon));
    }
  }
}

function chord(event) {
  // A keyboard without Latin letters still has their places.
  const latin = /^[^ -~]$/.test(event.key) && /^Key[A-Z]$/.test(event.code) ? event.code[3] : event.key;
  const key = latin.length === 1 ? latin.toLowerCase() : latin;
  if (event.getModifierState("AltGraph")) return key; // Many keyboards need it for [ and ].
  const control = event.ctrlKey || event.metaKey;
  return `${event.altKey ? "Alt+" : ""}${control ? "Ctrl+" : ""}${control && event.shiftKey ? "Shift+" : ""}${key}`;
}

function onKey(event) {
  // A dialog that has just closed still has the focus.
  const focus = event.target.closest("dialog") ? document.body : event.target;
  const typing = focus.matches("input:not([type=range]), select");
  const ownKey = focus.matches("input") ? event.key.startsWith("Arrow") : focus.matches("button") && event.key === "Enter";
  if (typing || ownKey || $("#dialog").open) return;
  const key = chord(event);
  const matching = [...commands.values()].filter((each) => each.keys.includes(key) && usable(each));
  const command = matching.find((each) => each.screen) ?? matching[0];
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) command.run();
}

function showHelp() {
  const groups = new Map([[tr("Mouse"), commands.has("sheet") ? [...MOUSE, IN_SHEET] : MOUSE]]);
  for (const { group, label, keys } of commands.values()) {
    if (keys.length) groups.set(group, [...(groups.get(group) ?? []), [label, keys.slice(0, 2).map(spell)]]);
  }
  const row = ([label, keys]) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, keys.map((key) => element("kbd", {}, key))));
  const dialog = showDialog("help",
    element("div.actions", {}, element("h2", {}, tr("Keys")),
      element("button", { onclick: () => dialog.close() }, tr("Close"))),
    element("div.columns", {}, [...groups].map(([name, rows]) =>
      element("section", {}, element("h3", {}, name), element("dl", {}, rows.map(row))))));
}

export function startCommands() {
  declare(tr("Everywhere"), { help: { label: tr("Show these keys"), keys: ["?"], run: showHelp } });
  for (const button of document.querySelectorAll("[data-command]")) {
    if (!commands.has(button.dataset.command)) button.remove(); // It is of another mode.
  }
  addEventListener("keydown", onKey);
  // The second click of a double click would undo the first, or hit what has moved under it.
  addEventListener("click", (event) => {
    const button = event.target.closest("button:not(.tile)");
    const command = commands.get(button?.dataset.command);
    if (event.detail > 1 && button && !command?.repeats && !command?.doubles) {
      event.stopPropagation();
      event.preventDefault();
      button.blur();
    }
  }, { capture: true });
  addEventListener("click", (event) => {
    const button = event.target.closest("[data-command]");
    if (button) commands.get(button.dataset.command).run();
    // A control that kept the focus would take the next Enter, space or arrow for itself.
    if (event.detail && !event.target.closest("dialog")) {
      event.target.closest("button, input[type=range]")?.blur();
    }
  });
  on("status frame screen tool type overlay hollow compare chosen findings answer pending", refreshButtons);
}
