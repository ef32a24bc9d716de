// Passing messages, and questions that need an answer.

import { $, element, fill } from "./dom.js";
import { tr } from "./translation.js";

let toastTimer;

export function toast(message, kind = "") {
  const node = $("#toast");
  Object.assign(node, { textContent: message, className: kind, hidden: false });
  node.onclick = () => (node.hidden = true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(node.onclick, kind === "error" ? 12000 : 3500);
}

export function showDialog(kind, ...content) {
  const dialog = $("#dialog");
  dialog.className = kind;
  fill(dialog, ...content);
  if (!dialog.open) dialog.showModal();
  return dialog;
}

/** Show a form. `submit` gets its fields, and keeps it open by resolving to an error. */
export function askFor({ title, note, fields, action, submit }) {
  const problem = element("p.problem", { role: "alert" });
  const close = () => $("#dialog").close();
  const confirm = element("button.primary", {}, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    const error = await submit(Object.fromEntries(new FormData(event.target)));
    confirm.disabled = false;
    if (error) problem.textContent = error.message;
    else close();
  };
  const cancel = element("button", { type: "button", onclick: close }, tr("Cancel"));
  const dialog = showDialog("question", element("form", { onsubmit },
    element("h2", {}, title),
    note && element("p.note", {}, note),
    fields,
    problem,
    element("div.actions", {}, cancel, confirm)));
  dialog.querySelector("input:not([type=radio])")?.select();
}
