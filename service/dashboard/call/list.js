// The list of calls.

import { go } from "../address.js";
import { fill, followArrows, markChosen } from "../shared/lists.js";
import { byId, counted, fromTemplate, setBadge, setNotice, setText } from "../shared/page.js";
import { isScored, keyOf, placeOf, startOf, stateOf } from "./call.js";

const BARS = 20;
const PHONE = matchMedia("(max-width: 900px)");

/** `note` goes under the calls, and `more` fetches older ones, if there are any. */
export function drawList({ calls, note = "", more = null }, chosen) {
  const rows = fill(byId("rows"), calls, keyOf, () => fromTemplate("row"));
  for (const row of rows) if (row.drawn !== row.item || row.revision !== row.item.revision) patch(row, row.item);
  const chosenKey = chosen && keyOf(chosen);
  markChosen(rows, rows.find((row) => row.key === chosenKey));
  setNotice("list-note", note);
  Object.assign(byId("more"), { hidden: !more, onclick: more });
}

function patch(row, call) {
  const { turns_scored, turns_angry } = call.summary;
  Object.assign(row, { drawn: call, revision: call.revision, value: call.call_id });
  setText(row.querySelector("b"), call.call_id);
  const facts = [startOf(call), call.platform, counted(turns_scored, "turn"), `${turns_angry} angry`];
  setText(row.querySelector("small"), facts.filter(Boolean).join(" · "));
  setBadge(row.querySelector(".badge"), stateOf(call));

  const turns = call.turns.filter(isScored).slice(-BARS);
  const bar = (turn, n) => `M${2 + 4 * n} 16v${-2 - 14 * turn.probability}`;
  const bars = (angry) => turns.map((turn, n) => (turn.angry === angry ? bar(turn, n) : "")).join("");
  row.querySelector("svg").setAttribute("width", 4 * turns.length);
  row.querySelector("path.calm").setAttribute("d", bars(false));
  row.querySelector("path.angry").setAttribute("d", bars(true));
}

/** Choose a call. On a phone it takes the list's place, and Back returns to the list. */
export function open(place) {
  go(place, { step: PHONE.matches });
  if (!PHONE.matches) return;
  window.scrollTo(0, 0);
  byId("detail").focus({ preventScroll: true });
}

byId("rows").onclick = ({ target }) => target.closest(".row") && open(placeOf(target.closest(".row").item));
followArrows(byId("rows"), (row) => PHONE.matches || go(placeOf(row.item)));
