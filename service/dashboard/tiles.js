// The node's load and latency, each with its last minute.

import { needsAttention } from "./calls.js";
import { byId, counted, setNotice } from "./shared/page.js";

const HISTORY = 60;

const histories = new Map();
let scoredBefore = null;

/** Call once a second. */
export function drawTiles(health, calls) {
  const escalated = [...calls.byId.values()].filter(needsAttention).length;
  const latency = health.latency_ms;
  const newlyScored = Math.max(0, health.turns_scored - (scoredBefore ?? health.turns_scored));
  scoredBefore = health.turns_scored;

  drawTile("load", health.active_calls, `of ${counted(health.capacity, "call")} on this node`);
  drawTile("escalated", escalated, "live calls that need a person");
  drawTile("scored", health.turns_scored, `${health.turns_skipped.toLocaleString("en")} skipped`, newlyScored);
  drawTile(
    "latency",
    latency ? milliseconds(latency.p99) : "–",
    `${latency ? `median ${milliseconds(latency.p50)} · ` : ""}loop lag ${milliseconds(health.loop_lag_ms)}`,
    latency?.p99 ?? 0,
  );
  byId("about").textContent = `version ${health.version} · model ${health.model}`;
  setNotice("warnings", health.warnings.join(". "));
}

const milliseconds = (ms) => `${ms.toFixed(1)} ms`;

function drawTile(id, figure, note, plotted = figure) {
  const tile = byId(id);
  tile.querySelector("b").textContent = figure.toLocaleString("en");
  tile.querySelector("small").textContent = note;

  const history = [...(histories.get(id) ?? []), plotted].slice(-HISTORY);
  histories.set(id, history);
  const top = Math.max(1, ...history);
  const points = history.map((value, n) => `${HISTORY - history.length + n} ${1 - value / top}`);
  tile.querySelector("path").setAttribute("d", `M${points.join("L")}`);
}
