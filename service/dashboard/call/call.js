// One shape for a call, whether it came from the live feed, the history or a recording.

import { NO_CALL } from "../address.js";

const THIS_YEAR = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
const OTHER_YEAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** `status` is "active" only while the page knows that. With no word of its end, a call is "open". */
export function asCall(fields) {
  const marks = (fields.escalations ?? []).filter(({ type }) => type === "call.escalated").map(({ turn }) => turn);
  const escalatedAt = new Set(fields.escalated_turn ? [fields.escalated_turn] : marks);
  return { turns: [], parameters: {}, revision: 0, ...fields, escalatedAt, startedMs: Date.parse(fields.started_at) };
}

/** Take in turns and escalations from another account of the same call. */
export function merge(call, { turns, escalatedAt }) {
  const byNumber = new Map([...turns, ...call.turns].map((turn) => [turn.turn, turn]));
  call.turns = [...byNumber.values()].sort((a, b) => a.turn - b.turn);
  for (const turn of escalatedAt) call.escalatedAt.add(turn);
  call.revision += 1;
}

export const turnCount = ({ summary }) => summary.turns_scored + summary.turns_skipped;

export const isScored = (turn) => turn.type === "turn.scored";

export const isLive = (call) => call.status === "active";

export const needsAttention = (call) => isLive(call) && call.escalated;

/** Platforms may use an id again, so its start is part of what names a call. */
export const keyOf = (call) => `${call.startedMs} ${call.call_id}`;

/** With no start given, any will do. */
export const startedAt = (call, start) => !start || call.startedMs === Date.parse(start);

/** What the page's address says when this call is chosen. */
export function placeOf(call) {
  return { ...NO_CALL, ...(call.file ? { recording: call.call_id } : { call: call.call_id, started: call.started_at }) };
}

/** The text and the tone of a call's badge. */
export function stateOf(call) {
  const { escalated } = call.summary;
  if (isLive(call)) return call.escalated ? ["Escalated", "angry"] : escalated ? ["Calmed", "warning"] : ["Live", "calm"];
  const state = call.file ? "Recording" : call.status === "ended" ? "Ended" : "End not seen";
  return escalated ? [`${state}, escalated`, "angry"] : [state, ""];
}

/** With its date, since a page may be left open overnight. */
export function startOf({ startedMs }) {
  return (new Date(startedMs).getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(startedMs);
}
