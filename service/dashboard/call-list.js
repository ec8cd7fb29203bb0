// The list of calls. Rows are kept and patched, so that hundreds cost little and focus stays put.

import { isLive, needsAttention, stateOf } from "./calls.js";
import { byId, counted, fromTemplate, setBadge } from "./shared/page.js";

const VIEWS = { all: () => true, live: isLive, escalated: (call) => call.summary.escalated };
const BARS = 20;

const rows = new Map();

export function drawList(calls, chosenId) {
  for (const id of calls.changed) patchRow(id, calls.byId.get(id));

  const wanted = byId("search").value.trim().toLowerCase();
  const found = [...calls.byId.values()].filter((call) => rows.get(call.call_id).words.includes(wanted));
  let shown;
  for (const view of byId("views").querySelectorAll("input")) {
    const inView = found.filter(VIEWS[view.value]);
    view.nextElementSibling.textContent = inView.length;
    if (view.checked) shown = inView.sort(byUrgency).map((call) => rows.get(call.call_id));
  }
  arrange(byId("rows"), shown);
  byId("no-rows").hidden = shown.length > 0;

  byId("rows").querySelector("[aria-current]")?.removeAttribute("aria-current");
  rows.get(chosenId)?.setAttribute("aria-current", "true");
}

export function byUrgency(a, b) {
  return needsAttention(b) - needsAttention(a) || isLive(b) - isLive(a) || (a.started_at < b.started_at ? 1 : -1);
}

function patchRow(id, call) {
  if (!call) return rows.delete(id);
  if (!rows.has(id)) rows.set(id, fromTemplate("row"));
  const row = rows.get(id);
  const { turns_scored, turns_angry } = call.summary;
  row.value = id;
  row.words = [id, call.platform, ...Object.values(call.parameters)].join("\n").toLowerCase();
  row.querySelector("b").textContent = id;
  row.querySelector("small").textContent = `${call.platform} · ${counted(turns_scored, "turn")} · ${turns_angry} angry`;
  setBadge(row.querySelector(".badge"), stateOf(call));

  const turns = call.turns.filter((turn) => turn.type === "turn.scored").slice(-BARS);
  const bars = (angry) =>
    turns.map((turn, n) => (turn.angry === angry ? `M${3 + 6 * n} 28v${-2 - 26 * turn.probability}` : "")).join("");
  row.querySelector("path.calm").setAttribute("d", bars(false));
  row.querySelector("path.angry").setAttribute("d", bars(true));
}

/** Give `parent` these children, moving as few as is simple. */
function arrange(parent, children) {
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}
