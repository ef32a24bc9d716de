// The card beside a vessel or an area: its measurements and, once it is clicked, what to do to it.

import { $, element, fill } from "./dom.js";
import { TYPES } from "./toolbars.js";
import { pick, remove } from "./tools.js";
import { tr } from "./translation.js";

const GAP = 18;

let shown = {};

function content(thing, pinned) {
  const button = (text, onclick, kind = "") => element(`button.${kind}`, { onclick }, kind && element("i"), text);
  return [
    element(`h3.${thing.type}`, {}, element("i"), thing.kind === "ava" ? tr("Avascular area") : tr("{type} vessel", thing)),
    element("dl", {}, thing.facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    pinned && thing.kind === "vessel" && element("div.segments", {},
      TYPES.map((type) => button(type, () => pick("retype", thing, type), type))),
    pinned && element("div.segments", {},
      button(thing.kind === "ava" ? tr("Remove") : tr("Erase"), () => remove(thing)),
      button(tr("Artefact"), () => pick("artefact", thing))),
  ];
}

/** Show the card for `thing` beside a point on the screen, or hide it if there is no thing. */
export function showCard(thing, point, pinned) {
  const [card, stage] = [$("#card"), $("#stage")];
  card.hidden = !thing;
  if (!thing) return;
  if (shown.thing !== thing || shown.pinned !== pinned) fill(card, ...content(thing, pinned));
  shown = { thing, pinned };
  card.classList.toggle("pinned", pinned);
  const place = (at, size, room) => Math.max(4, at + GAP + size < room ? at + GAP : Math.min(at, room) - GAP - size);
  card.style.left = `${place(point[0], card.offsetWidth, stage.clientWidth)}px`;
  card.style.top = `${place(point[1], card.offsetHeight, stage.clientHeight)}px`;
}
