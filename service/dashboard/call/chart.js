// A call over time: a bar for each turn's probability of anger, and a line for the caller's level.

import { fill } from "../shared/lists.js";
import { byId, clock, element, percent, placed, setNotice } from "../shared/page.js";
import { isScored, turnCount } from "./call.js";
import { verdict } from "./explanation.js";

const SHORTEST_CHART_S = 15;
const TICKS_S = [2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
const MOST_TICKS = 7;

let span = SHORTEST_CHART_S;

export function drawChart(call, chosen, escalateAt) {
  const turns = call.interim?.turn > turnCount(call) ? [...call.turns, call.interim] : call.turns;
  span = Math.max(SHORTEST_CHART_S, call.summary.duration_s, turns.at(-1)?.end_s ?? 0) * 1.04;

  const first = Math.min(...call.escalatedAt);
  for (const bar of fill(byId("bars"), turns, ({ turn }) => turn, () => element("div", { className: "bar" }))) {
    const turn = bar.item;
    const looks = {
      angry: turn.angry === true,
      calm: turn.angry === false,
      interim: turn === call.interim,
      chosen: turn === chosen,
      escalation: call.escalatedAt.has(turn.turn),
      labelled: turn.turn === first,
      late: turn.start_s > span / 2,
    };
    for (const [name, on] of Object.entries(looks)) bar.classList.toggle(name, on);
    bar.title = `Turn ${turn.turn}: ${verdict(turn)}`;
    Object.assign(bar.style, { left: percent(turn.start_s / span), width: percent((turn.end_s - turn.start_s) / span) });
    bar.style.setProperty("--height", percent(turn.probability ?? 0));
  }

  const scored = call.turns.filter(isScored);
  const points = scored.map((turn) => `${(50 * (turn.start_s + turn.end_s)) / span} ${100 - 100 * turn.level}`);
  byId("level").setAttribute("d", points.length ? `M${points.join("L")}h0` : "");

  // A call may have had a level of its own. The service's is drawn only if it explains this call.
  const reachedAt = scored.find(({ level }) => level >= escalateAt)?.turn ?? Infinity;
  const applies = escalateAt && (reachedAt === first || call.escalatedAt.has(reachedAt));
  Object.assign(byId("threshold"), { hidden: !applies }).style.bottom = percent(escalateAt);
  setNotice("threshold-key", applies ? `Level for escalation, ${escalateAt}` : "");

  const step = TICKS_S.find((seconds) => span / seconds <= MOST_TICKS) ?? span / MOST_TICKS;
  const ticks = Array.from({ length: Math.ceil(span / step) }, (_, n) => n * step);
  byId("seconds").replaceChildren(...ticks.map((seconds) => placed(clock(seconds), { left: percent(seconds / span) })));
}

/** With null, it is hidden. */
export function drawPlayhead(seconds) {
  Object.assign(byId("playhead"), { hidden: seconds === null }).style.left = percent(seconds / span);
}
