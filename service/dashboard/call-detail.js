// One call: its anger over time, and what drove the chosen turn.

import { isLive, stateOf } from "./calls.js";
import { byId, clock, counted, element, fromTemplate, percent, setBadge } from "./shared/page.js";

const DRIVERS = {
  pitch: "Pitch",
  loudness: "Loudness",
  intensity: "Intensity",
  mfcc: "Timbre (MFCCs)",
  spectrals: "Brightness and spectral change",
  formants: "Vowel shape (formants)",
  other: "Voice quality and rhythm",
  baseline: "Against this caller's earlier turns",
  bias: "Starting point of every turn",
};
const SHORTEST_CHART_S = 15;
const TICKS_S = [2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];

/** With no `chosenTurn`, the latest one is explained. */
export function drawDetail(call, chosenTurn) {
  byId("call").hidden = !call;
  byId("no-call").hidden = Boolean(call);
  if (!call) return;

  byId("call-id").textContent = call.call_id;
  setBadge(byId("call-state"), stateOf(call));
  byId("call-facts").textContent = [
    call.platform,
    `started ${new Date(call.started_at).toLocaleTimeString()}`,
    `${call.summary.turns_angry} of ${counted(call.summary.turns_scored, "turn")} angry`,
    ...(isLive(call) ? [] : [`ended: ${call.reason}`]),
    ...Object.entries(call.parameters).map(([name, value]) => `${name}: ${value}`),
  ].join(" · ");

  const turn = call.turns.find(({ turn }) => turn === chosenTurn) ?? call.turns.at(-1);
  drawChart(call, turn);
  drawDrivers(turn);
}

function drawChart(call, chosen) {
  const turns = call.interim ? [...call.turns, call.interim] : call.turns;
  const from = turns[0]?.turn > 1 ? turns[0].start_s : 0;
  const span = Math.max(SHORTEST_CHART_S, (turns.at(-1)?.end_s ?? 0) - from) * 1.04;
  const x = (seconds) => (seconds - from) / span;

  const focused = byId("turns").querySelector(":focus")?.value;
  byId("turns").replaceChildren(...turns.map((turn) => turnBar(turn, turn === chosen, x)));
  byId("turns").querySelector(`[value="${focused}"]`)?.focus();

  const levels = call.turns.filter((turn) => turn.type === "turn.scored");
  const points = levels.map((turn) => `${100 * x((turn.start_s + turn.end_s) / 2)} ${100 - 100 * turn.level}`);
  byId("level").setAttribute("d", points.length ? `M${points.join("L")}` : "");

  const step = TICKS_S.find((seconds) => span / seconds <= 8) ?? span / 8;
  const ticks = [];
  for (let seconds = Math.ceil(from / step) * step; x(seconds) < 1; seconds += step) {
    ticks.push(element("span", { textContent: clock(seconds) }));
    ticks.at(-1).style.left = percent(x(seconds));
  }
  byId("seconds").replaceChildren(...ticks);
}

function turnBar(turn, chosen, x) {
  const bar = element("button", { className: "turn", value: turn.turn, title: `Turn ${turn.turn}: ${verdict(turn)}` });
  bar.setAttribute("aria-pressed", chosen);
  bar.style.left = percent(x(turn.start_s));
  bar.style.width = percent(x(turn.end_s) - x(turn.start_s));
  if (turn.type !== "turn.skipped") {
    bar.classList.add(turn.angry ? "angry" : "calm");
    bar.classList.toggle("interim", turn.type === "turn.interim");
    bar.style.setProperty("--height", percent(turn.probability));
  }
  return bar;
}

function verdict(turn) {
  if (turn.type === "turn.skipped") return `skipped (${turn.reason.replace("_", " ")})`;
  return `${turn.angry ? "angry" : "calm"}, probability ${turn.probability.toFixed(2)}`;
}

function drawDrivers(turn) {
  byId("turn-title").textContent = turn ? `Turn ${turn.turn}: ${verdict(turn)}` : "No turn yet";
  byId("turn-facts").textContent = turn?.contributions ? "What drove it, in log-odds: calmer ← → angrier" : "";

  const parts = Object.entries(turn?.contributions ?? {});
  const widest = Math.max(1, ...parts.map(([, value]) => Math.abs(value)));
  const drivers = parts
    .sort(([, a], [, b]) => b - a)
    .map(([name, value]) => {
      const driver = fromTemplate("driver");
      driver.classList.add(value > 0 ? "angry" : "calm");
      driver.querySelector(".name").textContent = DRIVERS[name] ?? name;
      driver.querySelector("i").style.width = percent(Math.abs(value) / widest / 2);
      driver.querySelector("b").textContent = `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
      return driver;
    });
  byId("drivers").replaceChildren(...drivers);
}
