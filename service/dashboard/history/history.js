// The History page: the trend, the prompts, and the calls behind them.

import { address, linkTo } from "../address.js";
import { asCall } from "../call/call.js";
import { feed } from "../live/feed.js";
import { clearProblems, report } from "../problems.js";
import { redraw } from "../redraw.js";
import { fill } from "../shared/lists.js";
import { byId, counted, element, setNotice, setText } from "../shared/page.js";
import { getJson, query, request, savedKey } from "../shared/service.js";
import { applyFilters, drawFilters, listFilters, listTitle, reportFilters, WHOLE_LIST } from "./filters.js";
import { drawPrompts } from "./prompts.js";
import { drawTrend } from "./trend.js";

const RETRY_MS = 3000;
const EXPORT_S = 600;
const NOT_KEPT = "This service keeps no history, because it runs with --keep-days 0. Start it without that to see trends, prompts and past calls here.";
const FILTERS = {
  trend: () => ({ ...reportFilters(), by: address.by }),
  prompts: reportFilters,
  calls: listFilters,
};

/** For each route, the last request: its `path`, and its `answer` or `problem` once it has one. */
let asked = {};
const platforms = new Set();

const pathOf = (route, options) => `v1/history/${route}?${query({ ...FILTERS[route](), ...options })}`;

/** The next visit asks afresh. */
export function leaveHistory() {
  for (const state of Object.values(asked)) state.abandon.abort();
  asked = {};
}

function answerOf(route) {
  const [path, key, last] = [pathOf(route), savedKey(), asked[route]];
  if (last?.path === path && last.key === key) return last;
  last?.abandon.abort();
  asked[route] = { path, key, abandon: new AbortController() };
  fetchInto(asked[route], path);
  return asked[route];
}

/** A further page of calls is added to those before it. */
async function fetchInto(state, path) {
  const { signal } = state.abandon;
  state.busy = true;
  try {
    const answer = await getJson(path, { signal });
    answer.calls &&= [...(state.answer?.calls ?? []), ...answer.calls.map(asCall)];
    Object.assign(state, { answer, problem: null, busy: false });
  } catch (error) {
    state.problem = `The history cannot be shown. ${error.message}`;
    const passing = error.status === 0 || error.status >= 500;
    if (passing) setTimeout(() => signal.aborted || fetchInto(state, path), RETRY_MS);
  }
  redraw();
}

/** Draws the reports, and gives the list of calls, or null if there can be none. */
export function drawHistory(health) {
  drawFilters();
  const [trend, prompts, list] = Object.keys(FILTERS).map(answerOf);
  const kept = health?.history.kind !== "none";
  const filtered = Object.entries(reportFilters()).some(([name, value]) => name !== "tz" && value);
  const none = filtered ? "No calls pass these filters." : "The history has no calls yet. Each call appears here as it runs.";
  const ready = trend.answer && prompts.answer;
  // While the next answer is on its way, the last one stays in place, dimmed.
  const pending = byId("reports").hidden ? "Reading the history…" : "";
  const instead = kept ? (trend.problem ?? prompts.problem ?? (ready ? (trend.answer.periods.length ? "" : none) : pending)) : NOT_KEPT;
  const dropped = health?.history.events_dropped;

  byId("filters").hidden = !kept;
  setNotice("no-history", instead);
  setNotice("history-gaps", dropped ? `${counted(dropped, "event")} could not be written to the history, so these figures lack some calls or turns.` : "");
  Object.assign(byId("reports"), { hidden: Boolean(instead), ariaBusy: !ready });
  if (instead) return null;
  if (ready) {
    drawTrend(trend.answer);
    drawPrompts(prompts.answer);
  }
  return drawCalls(list);
}

function drawCalls(list) {
  const { calls, next } = list.answer ?? { calls: [] };
  setText(byId("calls-title"), listTitle());
  Object.assign(byId("widen"), { href: linkTo(WHOLE_LIST), hidden: !address.prompt && !address.period });
  for (const { platform } of calls) platforms.add(platform);
  for (const option of fill(byId("platforms"), [...platforms], String, () => element("option"))) option.value = option.item;
  return {
    calls: calls.map((call) => feed.find(call.call_id, call.started_at) ?? call), // which knows if it is live
    note: list.problem ?? (list.busy ? "Reading the calls…" : calls.length ? "" : "There are no such calls."),
    more: next && (() => list.busy || fetchInto(list, pathOf("calls", { cursor: next }))),
    hint: "No call to show.",
  };
}

/** A plain link could not carry the key. */
async function download(button) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = true;
  clearProblems();
  try {
    const href = URL.createObjectURL(await request(pathOf(button.value, { format: "csv" }), { timeoutS: EXPORT_S }));
    element("a", { href, download: `angerline-${button.value}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 1000 * EXPORT_S);
  } catch (error) {
    report(`The export failed. ${error.message}`);
  }
  button.ariaDisabled = false;
}

for (const button of document.querySelectorAll(".export")) button.onclick = () => download(button);
byId("filters").onsubmit = (event) => {
  event.preventDefault();
  leaveHistory();
  applyFilters();
  redraw();
};
byId("reports").onclick = ({ target }) => target.closest("a[href]") && document.querySelector("main").scrollIntoView({ behavior: "smooth" });
