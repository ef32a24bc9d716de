// Close-ups of a lesion's findings, each confirmed or rejected with one key.

import { declare } from "./commands.js";
import { $, after, element, fill, svg } from "./dom.js";
import { go, send } from "./server.js";
import { on, state } from "./state.js";
import { TYPES } from "./toolbars.js";
import { tr } from "./translation.js";

const KINDS = {
  B3: { title: tr("B3 vessels"), none: tr("None of these is B3"), others: ["B2", "B1"] },
  B2: { title: tr("B2 vessels"), none: tr("None of these is B2"), others: ["B1"] },
  AVA: { title: tr("Avascular areas"), none: tr("None of these is an AVA"), others: [] },
};

const saving = new Set();
let closeUps = new Map(); // Kept between edits, so that no image is fetched again.
let currentId = null;

const all = () => (state.findings ?? []).flatMap((group) => group.items);
const current = () => all().find((finding) => finding.id === currentId);
const isOpen = (finding) => !finding.confirmed && !saving.has(finding.id);
const openOf = (kind) => all().filter((finding) => finding.kind === kind && isOpen(finding));

/** Give the findings this type, or reject them if there is none. They are all of one kind. */
async function decide(findings, type) {
  if (!findings.length) return;
  const [{ kind }] = findings;
  const edit = kind === "AVA" ? { action: type ? "add_ava" : "remove_ava" }
    : type ? { action: "retype", type } : { action: "artefact" };
  for (const { id } of findings) saving.add(id);
  // Stay with this kind if more of it will take these places, or they would appear out of sight.
  const refills = !openOf(kind).length && state.findings.find((group) => group.kind === kind).waiting;
  if (saving.has(currentId) && !refills) currentId = after(all(), current()).find(isOpen)?.id ?? currentId;
  show();
  const targets = findings.filter(({ confirmed }) => !confirmed || type !== kind).map(({ frame, target }) => ({ frame, ...target }));
  if (targets.length) await send({ do: "pick", ...edit, targets });
  for (const { id } of findings) saving.delete(id);
  if (refills) currentId = openOf(kind)[0]?.id ?? currentId;
  show();
}

function closeUp({ frame, box: [left, top, right, bottom], window, outline }) {
  return svg("svg", { viewBox: window.join(" "), "aria-hidden": true },
    svg("image", { href: `picture/${frame}`, x: left - 0.5, y: top - 0.5, width: right - left, height: bottom - top }),
    svg("polygon", { points: outline.join(" ") }));
}

function tile(finding) {
  return element(saving.has(finding.id) ? "button.tile.saving" : "button.tile",
    { "data-finding": finding.id, onclick: () => select(finding), ondblclick: () => go(finding.frame, "editor") },
    closeUps.get(keyOf(finding)),
    element("span.badges", {}, finding.confirmed && element("span.done", {}, "✓ ", tr("Confirmed"))),
    element("span.caption", {}, element("b", {}, tr("Frame {number}", finding)), " ", finding.size));
}

function section({ kind, count, waiting, items }) {
  const { title, none, others } = KINDS[kind];
  const forAll = (type, ...text) =>
    element("button", { disabled: !openOf(kind).length, onclick: () => decide(openOf(kind), type) }, ...text);
  return element("section", { "aria-label": title, "data-kind": kind },
    element("div.heading", {},
      element("h2", {}, title),
      element("span.note", {}, count > items.length ? tr("The largest {listed} of {count}", { listed: items.length, count }) : count),
      forAll(null, none, element("kbd", {}, "X")),
      others.map((type) => forAll(type, tr("All are {type}", { type }))),
      waiting > 0 && element("p.waiting", {},
        tr("Not listed yet: {waiting}. They still count, and appear as you decide these.", { waiting }))),
    element("div.grid", {}, items.map(tile)));
}

const keyOf = (finding) => `${finding.id} ${finding.outline}`;

function show() {
  closeUps = new Map(all().map((finding) => [keyOf(finding), closeUps.get(keyOf(finding)) ?? closeUp(finding)]));
  fill($("#close-ups"), state.findings?.length ? state.findings.map(section)
    : element("p", {}, tr("No B3 or B2 vessel and no avascular area is found in this lesion’s usable frames.")));
  select(current() ?? all().find(isOpen) ?? all()[0]);
}

function select(finding) {
  if (!finding) return;
  currentId = finding.id;
  for (const node of $("#close-ups").querySelectorAll(".tile")) {
    node.setAttribute("aria-current", node.dataset.finding === currentId);
  }
  for (const key of $("#close-ups").querySelectorAll("kbd")) key.hidden = key.closest("section").dataset.kind !== finding.kind;
  $("#close-ups [aria-current=true]").scrollIntoView({ block: "nearest" });
}

export function startFindings() {
  const command = (label, keys, run, more) => ({
    label, keys, screen: "findings", enabled: () => Boolean(current()), run: () => current() && run(current()), ...more,
  });
  const decideOne = (finding, type) => saving.has(finding.id) || decide([finding], type);
  const step = (by) => (finding) => select(all()[all().indexOf(finding) + by]);
  declare(tr("Findings"), {
    accept: command(tr("Confirm the finding"), ["y"], (finding) => decideOne(finding, finding.kind)),
    reject: command(tr("Reject the finding"), ["n", "Delete"], (finding) => decideOne(finding, null)),
    "reject-all": command(tr("Reject the listed ones of its kind that are not confirmed"), ["x"], ({ kind }) => decide(openOf(kind), null)),
    ...Object.fromEntries(TYPES.map((type, index) => [`finding-${type}`,
      command(tr("It is {type}", { type }), [`${index + 1}`], (finding) => finding.kind !== "AVA" && decideOne(finding, type))])),
    "next-finding": command(tr("Next finding"), ["ArrowRight"], step(1), { repeats: true }),
    "last-finding": command(tr("Previous finding"), ["ArrowLeft"], step(-1), { repeats: true }),
    "plain-findings": command(tr("Show or hide the outlines"), ["h"], () => $("#close-ups").classList.toggle("plain")),
    "open-finding": command(tr("Open its frame"), ["Enter"], (finding) => go(finding.frame, "editor")),
  });
  on("findings", show);
}
