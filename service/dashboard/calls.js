// What the page knows of each call: a snapshot from the service, kept current by its events.

import { getJson, openSocket } from "./shared/service.js";

const ENDED_CALLS_KEPT = 100;
const TURNS_KEPT = 60;

export class Calls {
  byId = new Map();
  changed = new Set();
  #ended = new Set();
  #socket = null;

  /** Follow the service until the connection drops or events are missed. */
  async follow(onConnected) {
    const live = await getJson("v1/calls?status=active&limit=5000");
    const ended = await getJson(`v1/calls?status=ended&limit=${ENDED_CALLS_KEPT}`);
    this.clear();
    // A call that ended between the two requests is in both; its last events will be replayed.
    for (const call of [...ended.calls.reverse(), ...live.calls]) this.#put(call);

    const socket = (this.#socket = openSocket(`v1/events?after=${live.last_event_id}`));
    socket.onopen = onConnected;
    socket.onmessage = ({ data }) => this.#apply(JSON.parse(data));
    await new Promise((resolve) => (socket.onclose = resolve));
  }

  /** Make `follow` return. */
  disconnect() {
    this.#socket?.close();
  }

  clear() {
    for (const id of this.byId.keys()) this.changed.add(id);
    this.byId.clear();
    this.#ended.clear();
  }

  #put(call) {
    this.byId.set(call.call_id, call);
    this.changed.add(call.call_id);
    this.#ended.delete(call.call_id);
    if (call.status === "ended") this.#ended.add(call.call_id);
    if (this.#ended.size > ENDED_CALLS_KEPT) {
      const [oldest] = this.#ended;
      this.#ended.delete(oldest);
      this.byId.delete(oldest);
      this.changed.add(oldest);
    }
  }

  #apply(event) {
    if (event.type === "events.missed") return this.disconnect();
    const call = event.type === "call.started" ? newCall(event) : this.byId.get(event.call_id);
    if (!call) return;
    switch (event.type) {
      case "turn.interim":
        call.interim = event;
        break;
      case "turn.scored":
        call.level = event.level;
        call.summary.turns_scored += 1;
        call.summary.turns_angry += event.angry;
      // falls through
      case "turn.skipped":
        call.interim = null;
        call.summary.duration_s = event.end_s;
        call.turns = [...call.turns, event].slice(-TURNS_KEPT);
        break;
      case "call.escalated":
        call.escalated = call.summary.escalated = true;
        break;
      case "call.calmed":
        call.escalated = false;
        break;
      case "call.ended":
        Object.assign(call, { status: "ended", reason: event.reason, summary: event.summary, interim: null });
    }
    this.#put(call);
  }
}

function newCall({ call_id, platform, parameters, time }) {
  const summary = { duration_s: 0, turns_scored: 0, turns_angry: 0, escalated: false };
  return { call_id, platform, parameters, started_at: time, status: "active", escalated: false, level: 0, summary, turns: [] };
}

export const isLive = (call) => call.status === "active";

export const needsAttention = (call) => isLive(call) && call.escalated;

/** The text and the tone of a call's badge. */
export function stateOf(call) {
  if (!isLive(call)) return ["Ended", call.summary.escalated ? "angry" : ""];
  if (call.escalated) return ["Escalated", "angry"];
  return call.summary.escalated ? ["Calmed", "warning"] : ["Live", "calm"];
}
