// What the labels say, in plain words.

import { byId, counted, element, fromTemplate, number, percent, setNotice, setText } from "../shared/page.js";

let shown = "";

/** An interval's ends are rounded outwards, so that it never looks narrower than it is. */
function share(value, round = Math.round) {
  const steps = value < 0.1 || value > 0.99 ? 1000 : 100;
  return `${number(round(value * steps) / (steps / 100))}%`;
}

const range = ({ low, high }) => `between ${share(low, Math.floor)} and ${share(high, Math.ceil)}`;

function figure(title, estimate, lacking, explain, end = 1) {
  const card = fromTemplate("figure");
  const part = (selector) => card.querySelector(selector);
  part("h2").textContent = title;
  part("b").textContent = estimate ? share(estimate.value) : "Not known yet";
  if (!estimate) {
    part("p").textContent = lacking;
    part(".range").hidden = part(".scale").hidden = true;
    return card;
  }
  const { value, low, high } = estimate;
  [part("p").textContent, part("small").textContent] = explain(estimate);
  if (high - low > 0.5) part("p").append(" It is too early to tell.");
  part(".end").textContent = share(end);
  Object.assign(part(".interval").style, { left: percent(low / end), right: percent(1 - high / end) });
  part(".point").style.left = percent(value / end);
  return card;
}

function figures({ anger, found, right, false_alarms }, { same, on_anger, kappa }) {
  const beyondChance = kappa ? ` Their kappa is ${kappa.value.toFixed(2)} (${kappa.low.toFixed(2)} to ${kappa.high.toFixed(2)}), where 0 is chance and 1 is perfect.` : "";
  return [
    figure(
      "How much anger is there?",
      anger,
      "No turn has been labelled angry or not angry.",
      ({ turns }) => [`Of all turns, ${range(anger)} sound angry. Slightly angry counts as angry.`, `From ${counted(turns, "labelled turn")}.`],
      anger?.high < 0.25 ? 0.25 : 1,
    ),
    figure("How much of it does the model find?", found, "No turn has been labelled angry.", ({ turns }) => [
      `The model raises an alarm on ${range(found)} of the angry turns.`,
      `From ${counted(turns, "turn")} labelled angry.`,
    ]),
    figure("How many of its alarms are right?", right, "None of the model's alarms has been labelled.", ({ turns }) => [
      `Of the turns that it calls angry, ${range(right)} are.${false_alarms ? ` Of calm turns, ${range(false_alarms)} set it off.` : ""}`,
      `From ${counted(turns, "labelled alarm")}.`,
    ]),
    figure("How well do the raters agree?", same, "This needs a second rater. One turn in five then goes to both.", ({ turns }) => [
      `Two raters agree whether it is anger on ${range(same)} of turns.${on_anger ? ` Where one hears anger, so does the other ${range(on_anger)} of the time.` : ""}`,
      `From ${counted(turns, "turn")} that two raters heard.${beyondChance}`,
    ]),
  ];
}

function basis({ labelled, raters, left_out, disputed }) {
  if (!labelled) return "No turn has been labelled yet.";
  const names = Object.entries(raters).map(([name, count]) => `${name} (${number(count)})`);
  return [
    `${counted(labelled, "turn")} labelled, by ${new Intl.ListFormat("en").format(names)}.`,
    left_out && `Left out as garbage or unsure: ${number(left_out)}.`,
    disputed && `Waiting for another rater to decide: ${number(disputed)}.`,
  ].filter(Boolean).join(" ");
}

export function showResults(summary) {
  if (shown === JSON.stringify(summary)) return;
  shown = JSON.stringify(summary);
  const { models, serving, agreement } = summary;
  const choice = byId("model");
  const chosen = choice.selectedIndex > 0 && choice.value;
  choice.replaceChildren(...models.map(({ model }) =>
    element("option", { value: model, selected: model === chosen }, `${model === serving ? "the model now serving" : "another model"}, ${model}`)));
  choice.onchange = () => {
    const { model = serving, estimates = {} } = models[choice.selectedIndex] ?? {};
    byId("figures").replaceChildren(...figures(estimates, agreement));
    setNotice("other-model", model === serving ? "" : `These turns were scored by the model ${model}, and the service now runs ${serving}.`);
  };
  choice.onchange();
  byId("models").hidden = models.length < 2;
  setText(byId("basis"), basis(summary));
}
