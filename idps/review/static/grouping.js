// Splitting, merging and dropping: what is done with the frames chosen in the contact sheet.

import { declare } from "./commands.js";
import { askFor } from "./dialogs.js";
import { $, element, fill, searchable } from "./dom.js";
import { send } from "./server.js";
import { on, state, update } from "./state.js";
import { pluralize, tr } from "./translation.js";

const MOST_OFFERED = 200;
const MOST_RUNS_LISTED = 6;

const chosenFrames = () =>
  (state.groups ?? []).flatMap((group) => group.frames).filter((frame) => state.chosen.has(frame.id));
const groupOf = (frame) => state.groups.find((group) => group.frames.some(({ id }) => id === frame.id));
const idsOf = (frames) => frames.map((frame) => frame.id);
export const allLeftOut = () => state.chosen.size > 0 && chosenFrames().every((frame) => frame.left_out);

async function move(frames, destination) {
  const error = await send({ do: "move", frames: idsOf(frames), ...destination }, { quiet: true });
  if (!error) update({ chosen: new Set() });
  return error;
}

/** Nothing is chosen beforehand, since a wrong answer gives a study wrong pathology. */
function pathologyQuestion(parts) {
  const option = (text, value) =>
    element("label", {}, element("input", { type: "radio", name: "keeper", value: JSON.stringify(value), required: true }), " ", text);
  return element("fieldset", {},
    element("legend", {}, tr("Which part does the lesion’s pathology belong to?")),
    parts.map(option),
    option(tr("I do not know, or each part has its own"), null),
    element("p.note", {}, tr("That part keeps the lesion’s id. Each other part gets a new id, and needs its own row in the pathology sheet.")));
}

function askForName(frames) {
  const group = groupOf(frames[0]);
  const others = group.frames.length - frames.length;
  const divides = others > 0 && frames.every((frame) => groupOf(frame) === group);
  askFor({
    title: pluralize("A new lesion of {count} frame", "A new lesion of {count} frames", frames.length),
    fields: [
      group.next_name && element("label.stacked", {}, tr("The new id, which goes into reports. Use no patient’s name."),
        element("input", { name: "name", value: group.next_name, required: true, autocomplete: "off" })),
      divides && pathologyQuestion([
        pluralize("The chosen frame", "The {count} chosen frames", frames.length),
        pluralize("The other frame", "The {count} other frames", others),
      ]),
    ].filter(Boolean),
    action: tr("Make the lesion"),
    submit: ({ name, keeper }) => move(frames, { do: "split", name, keeper: keeper && JSON.parse(keeper) }),
  });
}

function askForLesion(title, action, frames) {
  const own = new Set(frames.map((frame) => groupOf(frame).id));
  const near = new Set(state.groups.map((group) => group.id));
  const others = state.run.lesions
    .filter((lesion) => own.size > 1 || !own.has(lesion.id))
    .sort((a, b) => near.has(b.id) - near.has(a.id) || a.title.localeCompare(b.title, "en", { numeric: true }));
  const list = element("select", { name: "lesion", size: 8, required: true, "aria-label": tr("Lesion") });
  const offer = (text) => {
    const matching = others.filter((lesion) => searchable(lesion.title).includes(searchable(text)));
    fill(list, matching.slice(0, MOST_OFFERED).map((lesion) => element("option", { value: lesion.id }, lesion.title)));
    list.selectedIndex = 0;
  };
  offer("");
  const finder = element("input", {
    type: "search", placeholder: tr("Find a lesion"), "aria-label": tr("Find a lesion"), oninput: ({ target }) => offer(target.value),
  });
  askFor({ title, fields: [finder, list], action, submit: ({ lesion }) => move(frames, { lesion }) });
}

export const mergeInto = (group) => askForLesion(tr("Merge {title} into", group), tr("Merge"), group.frames);

export const confirmOneLesion = (group) => send({ do: "move", frames: idsOf(group.frames), lesion: group.id });

const acceptProposal = ({ opens, proposed }) => askFor({
  title: tr("Make {count} lesions", { count: proposed.length }),
  fields: pathologyQuestion(proposed.map((frames, at) => tr("Run {number}: frames {frames}", { number: at + 1, frames }))),
  action: tr("Make the lesions"),
  submit: ({ keeper }) => send({ do: "split_runs", frame: opens, keeper: JSON.parse(keeper) }, { quiet: true }),
});

/** The lesions that are proposed for an examination, if any, and the button that makes them. */
export function proposal(group, key) {
  const { proposed } = group;
  const listed = proposed.slice(0, MOST_RUNS_LISTED).join("; ") + (proposed.length > MOST_RUNS_LISTED ? "; …" : "");
  return proposed.length > 0 && element("div.proposal", {},
    element("p", {}, tr("The ME-NBI frames come in {count} separate runs: {listed}.", { count: proposed.length, listed })),
    element("button.primary", { onclick: () => acceptProposal(group) },
      tr("Make {count} lesions", { count: proposed.length }), key && [" ", element("kbd", {}, key)]));
}

function splitFromHere() {
  const [first] = chosenFrames();
  const { frames } = groupOf(first);
  askForName(frames.slice(frames.indexOf(first)));
}

export function startGrouping() {
  const withChosen = (label, keys, run, enabled = () => state.chosen.size) =>
    ({ label, keys, run, enabled, screen: "sheet" });
  declare(tr("Contact sheet"), {
    "new-lesion": withChosen(tr("Make a new lesion of the chosen frames"), ["n"], () => askForName(chosenFrames())),
    split: withChosen(tr("Start a new lesion at the chosen frame"), ["s"], splitFromHere),
    move: withChosen(tr("Move them to another lesion"), ["m"],
      () => askForLesion(pluralize("Move {count} frame to", "Move {count} frames to", state.chosen.size), tr("Move"), chosenFrames())),
    drop: withChosen(tr("Leave them out, or put them back"), ["l", "Delete"],
      () => send({ do: "set", frames: idsOf(chosenFrames()), values: { left_out: !allLeftOut() } })),
    ungroup: withChosen(tr("Return them to their folder’s lesion"), [],
      () => send({ do: "move", frames: idsOf(chosenFrames()) }), () => chosenFrames().some((frame) => frame.moved)),
  });
  declare(tr("Everywhere"), {
    "accept-proposal": {
      label: tr("Make the proposed lesions"), keys: ["p"],
      enabled: () => state.lesion.proposed.length, run: () => acceptProposal(state.lesion),
    },
  });
  on("chosen", () => ($("#sheet [data-command=drop]").textContent = allLeftOut() ? tr("Put back") : tr("Leave out")));
}
