// One call: its facts, its turns, and what drove the chosen turn.

import { address, go } from "../address.js";
import { fill, followArrows, markChosen } from "../shared/lists.js";
import { byId, clock, counted, fromTemplate, setBadge, setNotice, setText } from "../shared/page.js";
import { isLive, isScored, keyOf, placeOf, startOf, stateOf } from "./call.js";
import { drawChart } from "./chart.js";
import { drawExplanation } from "./explanation.js";
import { drawListening, isKept } from "./listening.js";

const ENDINGS = {
  hangup: "hung up",
  disconnected: "the line dropped",
  idle: "ended for lack of audio",
  too_long: "ended for its length",
  shutdown: "ended by a restart",
  node_lost: "its node was lost",
  error: "ended by an error",
};

let shown = null;
let revealed = null;

/** `hint` stands in for a call that there is not. */
export function drawDetail({ call, note = "", hint = "" }, escalateAt) {
  shown = call;
  byId("call").hidden = !call;
  setNotice("no-call", call ? "" : hint);
  const turn = call && (call.turns.find(({ turn }) => turn === Number(address.turn)) ?? mostTelling(call));
  drawListening(call, turn);
  if (!call) return;

  setText(byId("call-id"), call.call_id);
  setBadge(byId("call-state"), stateOf(call));
  setText(byId("call-facts"), factsOf(call).filter(Boolean).join(" · "));
  setNotice("call-note", call.note ?? note);
  drawChart(call, turn, escalateAt);
  drawTurns(call, turn);
  drawExplanation(call, turn);
}

function factsOf(call) {
  const { turns_angry, turns_scored } = call.summary;
  const escalations = [...call.escalatedAt].sort((a, b) => a - b);
  return [
    call.platform,
    call.file ? `${clock(call.summary.duration_s)} long` : `started ${startOf(call)}`,
    `${turns_angry} of ${counted(turns_scored, "turn")} angry`,
    escalations.length && `escalated at turn ${escalations.join(" and ")}`,
    call.status === "ended" && (ENDINGS[call.reason] ?? call.reason),
    ...Object.entries(call.parameters).map(([name, value]) => `${name}: ${value}`),
  ];
}

/** The turn to explain until the user picks one: the reason that they are looking at this call. */
function mostTelling(call) {
  const scored = call.turns.filter(isScored);
  const angry = scored.filter((turn) => turn.angry);
  if (isLive(call)) return (call.escalated && angry.at(-1)) || call.turns.at(-1);
  const angriest = (turns) => turns.toSorted((a, b) => b.score - a.score)[0];
  return (
    angriest(scored.filter((turn) => address.prompt && turn.prompt === address.prompt)) ??
    angry.find(({ turn }) => call.escalatedAt.has(turn)) ??
    angriest(angry) ??
    scored.at(-1) ??
    call.turns.at(-1)
  );
}

function drawTurns(call, chosen) {
  const list = byId("turns");
  const rows = fill(list, call.turns, ({ turn }) => turn, () => fromTemplate("turn"));
  for (const row of rows) {
    const [time, prompt, flags, badge] = row.children;
    const turn = row.item;
    row.value = turn.turn;
    setText(time, clock(turn.start_s));
    setText(prompt, turn.prompt ?? `Turn ${turn.turn}`);
    setText(flags, [isKept(turn) && "audio", call.escalatedAt.has(turn.turn) && "escalated"].filter(Boolean).join(" · "));
    setBadge(badge, !isScored(turn) ? ["Skipped", ""] : turn.angry ? ["Angry", "angry"] : ["Calm", "calm"]);
  }
  const row = rows.find(({ item }) => item === chosen);
  markChosen(rows, row);

  // Only this list scrolls, never the page, and only when the choice changes.
  const choice = row && list.clientHeight && `${keyOf(call)} ${chosen.turn} ${call.turns.indexOf(chosen)}`;
  if (choice && choice !== revealed) {
    list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight));
  }
  revealed = choice;
}

function chooseTurn(child) {
  if (child?.item) go({ ...placeOf(shown), turn: child.item.turn });
}

byId("bars").onclick = ({ target }) => chooseTurn(target.closest(".bar"));
byId("turns").onclick = ({ target }) => chooseTurn(target.closest(".turn"));
followArrows(byId("turns"), chooseTurn);
