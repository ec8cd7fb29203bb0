// The node's load and latency, each with its last minute. What is not known is shown as a dash.

import { byId, counted, number, setText } from "../shared/page.js";

const HISTORY = 60;

const histories = new Map();
let scoredBefore;

const milliseconds = (ms) => `${ms.toFixed(1)} ms`;

export function drawTiles(health, escalated) {
  const latency = health?.latency_ms;
  const median = latency ? `median ${milliseconds(latency.p50)} · ` : "";
  drawTile("load", health && [number(health.active_calls), `of ${counted(health.capacity, "call")} on this node`]);
  drawTile("escalated", escalated === null ? null : [number(escalated), "live calls that need a person"]);
  drawTile("scored", health && [number(health.turns_scored), `${number(health.turns_skipped)} skipped`]);
  drawTile("latency", health && [latency ? milliseconds(latency.p99) : "–", `${median}loop lag ${milliseconds(health.loop_lag_ms)}`]);
}

function drawTile(id, texts) {
  const [figure, note] = texts ?? ["–", "not known"];
  setText(byId(id).querySelector("b"), figure);
  setText(byId(id).querySelector("small"), note);
}

/** Call once a second. */
export function noteTrends(health, escalated) {
  plot("load", health?.active_calls);
  plot("escalated", escalated);
  plot("scored", Math.max(0, health?.turns_scored - scoredBefore));
  plot("latency", health?.latency_ms?.p99);
  scoredBefore = health?.turns_scored;
}

/** A value that is not a number leaves a gap. */
function plot(id, latest) {
  const history = [...(histories.get(id) ?? []), latest].slice(-HISTORY);
  histories.set(id, history);
  const top = Math.max(1, ...history.filter(Number.isFinite));
  const step = (value, n) => `${Number.isFinite(history[n - 1]) ? "L" : "M"}${HISTORY - history.length + n} ${1 - value / top}`;
  const steps = history.map((value, n) => (Number.isFinite(value) ? step(value, n) : ""));
  byId(id).querySelector("path").setAttribute("d", steps.join(""));
}
