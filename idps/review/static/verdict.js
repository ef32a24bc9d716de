// The lesion's prediction, its reasons and its features, beside what the model said before.

import { $, element, fill } from "./dom.js";
import { proposal } from "./grouping.js";
import { ask } from "./server.js";
import { on, state } from "./state.js";
import { tr } from "./translation.js";

function gauge({ probability, before }) {
  const at = (kind, share, title) => element(`span.${kind}`, { style: `--at: ${100 * share}%`, title });
  return element("div.gauge", { "aria-hidden": true },
    at("level", probability),
    at("threshold", state.run.model.threshold, tr("The threshold")),
    before?.probability != null && at("was", before.probability, tr("What the model said")));
}

function showVerdict() {
  const { lesion } = state;
  $("#verdict").className = lesion.style;
  fill($("#verdict"),
    element("div.headline", {}, element("h2", {}, lesion.headline), element("b.chance", {}, lesion.chance)),
    lesion.called && gauge(lesion),
    lesion.called && element("p.note", {}, lesion.scale),
    lesion.reason && element("p.reason", {}, lesion.reason),
    !lesion.called && element("p", {}, lesion.meaning),
    lesion.too_many && element("button.primary", { "data-command": "sheet" }, tr("Split it in the contact sheet")),
    // This box is always there, so that the buttons below stay put when the first edit lands.
    state.mode === "review" && element("p.before", {}, lesion.before
      ? (lesion.regrouped ? tr("Before regrouping, the model said: {text}", lesion.before) : tr("The model said: {text}", lesion.before))
      : element("span.note", {}, tr("No frame is corrected: this is the model’s own result."))));
}

function showAdvice() {
  const { lesion } = state;
  $("#advice").hidden = !lesion.deciding && !lesion.proposed.length;
  fill($("#advice"), proposal(lesion, "P"), lesion.deciding && element("p.warning", {}, lesion.deciding));
  $("#reasons").hidden = !lesion.called;
  fill($("#reasons"),
    element("p", {}, lesion.meaning),
    lesion.caution && element("p.warning", {}, lesion.caution),
    element("button", { "data-command": "findings" }, tr("Check the findings"), " ", element("kbd", {}, "D")),
    element("ul.reasons", {}, lesion.reasons.map(({ text, raises }) =>
      element(`li.${raises ? "raises" : "lowers"}`, {}, text))));
}

function showFeatures() {
  const { lesion, frame } = state;
  const longest = Math.max(1, ...lesion.features.map((row) => Math.abs(row.contribution ?? 0)));
  const value = ({ now, was }) => element("td", {}, now, was && element("s", { title: tr("What the model said") }, was));
  const row = ({ name, label, meaning, weighted, contribution, ...pooled }) =>
    element(weighted ? "tr" : "tr.unweighted", { title: meaning, "data-feature": name },
      element("th", {}, label),
      value(frame.features[name]),
      value(pooled),
      state.mode === "review" && element("td.push", {}, Boolean(contribution) && element(`span.${contribution > 0 ? "raises" : "lowers"}`,
        { style: `width: ${(50 * Math.abs(contribution)) / longest}%`, title: tr("{effect} log-odds", { effect: contribution.toFixed(2) }) })));
  fill($("#features"), element("table", {},
    element("thead", {}, element("tr", {}, [tr("Features"), tr("Frame"), tr("Lesion"), state.mode === "review" && tr("Effect")].map((text) => element("th", {}, text)))),
    element("tbody", {}, lesion.features.map(row))));
}

async function showSimilar() {
  const { lesion, frame, run } = state;
  if (!run.past) return;
  const found = await ask("similar", { frame: frame.id }).catch(() => []);
  if (state.lesion !== lesion) return;
  $("#similar").hidden = !found.length;
  fill($("#similar"), element("h3", {}, tr("Most similar past lesions")), element("div.past", {}, found.map((past) =>
    element("figure", { title: past.title },
      past.thumbnail && element("img", { src: past.thumbnail, alt: "" }),
      element("figcaption", {}, element("b", {}, past.pathology), element("span.note", {}, past.title))))));
}

export function startAdvice() {
  on("lesion", showAdvice);
  on("lesion", showSimilar);
}

export function startVerdict() {
  on("lesion", showVerdict);
  on("lesion", showFeatures);
  on("run", () => {
    const { name, basis } = state.run.model;
    fill($("#basis"), element("p", { title: name }, element("b", {}, tr("The model’s basis.")), " ", basis));
  });
}
