// A column for each day or week: the share of angry turns above, and the number of calls below.

import { address, linkTo } from "../address.js";
import { redraw } from "../redraw.js";
import { fill, followArrows, markChosen } from "../shared/lists.js";
import { byId, counted, fromTemplate, number, percent, placed, setText } from "../shared/page.js";
import { dayName, dayNumber, daysInPeriod, periodName, WHOLE_LIST } from "./filters.js";
import { asPercentage, intervalOf, placeShare, roundUp, topShare } from "./shares.js";

const MOST_DATES = 5;
const FEWEST_COLUMNS = 7;
// The parts of the chart's height, from the bottom. The style sheet reads them too.
const PARTS = { calls: 0.3, floor: 0.4, shares: 0.6 };

let drawn = null;

export function drawTrend({ periods }) {
  const columns = fill(byId("periods"), periods, ({ date }) => date, () => fromTemplate("period"));
  for (const column of columns) column.href = linkTo({ ...WHOLE_LIST, period: column.item.date });
  markChosen(columns, columns.find(({ item }) => item.date === address.period));
  if (drawn !== periods) layOut((drawn = periods), columns);

  const pointed = byId("periods").querySelector(":scope > :is(:hover, :focus-visible)");
  setText(byId("totals"), pointed?.ariaLabel ?? `${describe(sumOf(periods))}. Choose a column to see its calls.`);
}

function layOut(periods, columns) {
  const [days, first] = [daysInPeriod(), dayNumber(periods[0].date)];
  const count = (dayNumber(periods.at(-1).date) - first) / days + 1;
  const slots = Math.max(FEWEST_COLUMNS, count);
  const x = (day) => ((day - first) / days + (slots - count + 1) / 2) / slots;
  const [top, mostCalls] = [topShare(periods), roundUp(Math.max(...periods.map(({ calls }) => calls)))];

  for (const column of columns) {
    const period = column.item;
    const interval = period.turns ? ` (${intervalOf(period)})` : "";
    column.ariaLabel = `${periodName(period.date).replace("the", "The")}: ${describe(period)}${interval}.`;
    Object.assign(column.style, { left: percent(x(dayNumber(period.date))), width: percent(1 / slots) });
    column.querySelector(".calls").style.height = percent((PARTS.calls * period.calls) / mostCalls);
    column.querySelector(".escalated").style.height = percent((PARTS.calls * period.calls_escalated) / mostCalls);
    placeShare(column, period, top);
  }

  // The line breaks where a period had no turns.
  const heard = periods.filter(({ turns }) => turns);
  const steps = heard.map(({ date, share_angry }, n) => {
    const follows = dayNumber(date) - dayNumber(heard[n - 1]?.date) === days;
    return `${follows ? "L" : "M"}${100 * x(dayNumber(date))} ${100 - 100 * (PARTS.floor + (PARTS.shares * share_angry) / top)}`;
  });
  byId("shares").setAttribute("d", steps.join(""));

  const rule = (text, height) => placed(text, { bottom: percent(height) }, "rule");
  byId("trend-scale").replaceChildren(
    ...[0, 0.5, 1].map((part) => rule(`${Number((100 * top * part).toFixed(1))}%`, PARTS.floor + PARTS.shares * part)),
    ...[0, 1].map((part) => rule(number(mostCalls * part), PARTS.calls * part)),
  );
  const step = Math.ceil(slots / MOST_DATES);
  const ticks = Array.from({ length: Math.ceil(count / step) }, (_, n) => first + n * step * days);
  byId("dates").replaceChildren(...ticks.map((day) => placed(dayName(day), { left: percent(x(day)) })));
}

function sumOf(periods) {
  const total = (name) => [name, periods.reduce((sum, period) => sum + period[name], 0)];
  return Object.fromEntries(["calls", "calls_escalated", "turns", "turns_angry"].map(total));
}

function describe({ calls, calls_escalated, turns, turns_angry }) {
  const anger = turns ? `${asPercentage(turns_angry / turns)} of ${counted(turns, "turn")} angry` : "no turns";
  return `${counted(calls, "call")}, ${number(calls_escalated)} escalated, ${anger}`;
}

for (const [name, part] of Object.entries(PARTS)) byId("trend").style.setProperty(`--${name}`, percent(part));
for (const type of ["pointerover", "pointerout", "focusin", "focusout"]) byId("periods").addEventListener(type, redraw);
followArrows(byId("periods"));
