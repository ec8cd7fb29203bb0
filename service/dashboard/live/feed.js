// What the page knows of recent calls: a snapshot from the service, kept current by its events.

import { asCall, isLive, merge, startedAt, turnCount } from "../call/call.js";
import { redraw } from "../redraw.js";
import { askForKey } from "../shared/key-dialog.js";
import { sleep } from "../shared/page.js";
import { getJson, keyChange, openSocket, query } from "../shared/service.js";

// Ended calls that escalated are counted apart, so that calm ones never push them out.
const ENDED_KEPT = 100;
const ESCALATED_KEPT = 1000;
const ESCALATED_FETCHED = 500;
const DAY_MS = 24 * 3600 * 1000;
const HEARTBEAT_S = 2;
const SILENT_MS = 3000 * HEARTBEAT_S;
const RETRY_MS = 1000;
const KEY_RETRY_MS = 30_000;

class Feed {
  calls = new Map();
  /** Null while the calls are current, and otherwise the `badge` and `cause` to show. */
  problem = { badge: "Connecting", cause: "" };
  #ended = new Set();
  #escalated = new Set();
  #disconnect = () => {};

  async follow() {
    for (let asked = false; ; ) {
      const newKey = keyChange();
      try {
        const after = await this.#takeSnapshot();
        asked = false;
        this.#lose("Reconnecting", await this.#listen(after));
        await sleep(RETRY_MS);
      } catch (error) {
        if (error.needsKey) this.#clear();
        const keyless = error.status === 401 ? "Calls cannot be shown without a valid key. Choose “API key” to enter one." : null;
        this.#lose(error.needsKey ? "Needs a key" : "Reconnecting", keyless ?? error.message);
        if (error.needsKey && !asked) this.askForKey(keyless ? "This service needs a key that may read calls." : error.message);
        asked ||= error.needsKey;
        await Promise.race([newKey, sleep(error.needsKey ? KEY_RETRY_MS : RETRY_MS)]);
      }
    }
  }

  find(id, started) {
    const call = this.calls.get(id);
    return call && startedAt(call, started) ? call : undefined;
  }

  async askForKey(why) {
    if (await askForKey(why, "v1/calls?limit=1")) this.#disconnect("");
  }

  /** Gives the id of the event to follow on from. */
  async #takeSnapshot() {
    const live = await getJson("v1/calls?status=active&limit=5000");
    const ended = await getJson(`v1/calls?status=ended&limit=${ENDED_KEPT}`);
    const escalated = await getJson(`v1/calls?status=ended&ever_escalated=true&limit=${ESCALATED_FETCHED}`);
    this.#clear();
    // A call that ended between the requests is in two of them; its last events will be replayed.
    for (const call of [...escalated.calls.reverse(), ...ended.calls.reverse(), ...live.calls]) this.#put(asCall(call));
    return live.last_event_id;
  }

  /** The call state forgets a call within minutes. /health says so if the history cannot be read. */
  async #addEarlierEscalations() {
    const filters = { escalated: true, since: new Date(Date.now() - DAY_MS).toISOString(), limit: ESCALATED_FETCHED };
    const { calls } = await getJson(`v1/history/calls?${query(filters)}`).catch(() => ({ calls: [] }));
    const earlier = calls.filter((call) => call.status === "ended").reverse();
    this.#escalated = new Set([...earlier.map((call) => call.call_id).filter((id) => !this.calls.has(id)), ...this.#escalated]);
    for (const call of earlier.reverse()) if (!this.calls.has(call.call_id)) this.calls.set(call.call_id, asCall(call));
    redraw();
  }

  /** Apply events until the socket closes, falls silent or misses some. Gives the cause. */
  async #listen(after) {
    const socket = openSocket(`v1/events?${query({ after, heartbeat_s: HEARTBEAT_S })}`);
    const { promise: ending, resolve } = Promise.withResolvers();
    let cause = "The service answers, but its live feed will not open. A proxy may be blocking WebSockets.";
    let watchdog;
    const watch = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(socket.onclose, SILENT_MS);
    };
    this.#disconnect = resolve;
    socket.onclose = () => resolve(cause);
    socket.onopen = () => {
      cause = "The live feed was lost, so this page may be out of date. It is reconnecting.";
      this.problem = null;
      this.#addEarlierEscalations();
      watch();
      redraw();
    };
    socket.onmessage = ({ data }) => {
      watch();
      this.#apply(JSON.parse(data));
    };
    watch();
    const ended = await ending;
    clearTimeout(watchdog);
    socket.onopen = socket.onmessage = null;
    socket.close();
    return ended;
  }

  #lose(badge, cause) {
    this.problem = { badge, cause };
    for (const call of [...this.calls.values()].filter(isLive)) this.#put(Object.assign(call, { status: "open", interim: null }));
    redraw();
  }

  #clear() {
    for (const kept of [this.calls, this.#ended, this.#escalated]) kept.clear();
  }

  #forget(id) {
    for (const kept of [this.calls, this.#ended, this.#escalated]) kept.delete(id);
    redraw();
  }

  #put(call) {
    this.#forget(call.call_id);
    this.calls.set(call.call_id, call);
    call.revision += 1;
    if (call.status !== "ended") return;
    const [ids, most] = call.summary.escalated ? [this.#escalated, ESCALATED_KEPT] : [this.#ended, ENDED_KEPT];
    if (ids.add(call.call_id).size > most) this.#forget(ids.values().next().value);
  }

  #apply(event) {
    const call = event.type === "call.started" && !event.resumed ? newCall(event) : this.calls.get(event.call_id);
    if (event.type === "events.missed" || (event.resumed && !call)) return this.#disconnect("");
    if (!call) return;
    switch (event.type) {
      case "call.started":
        Object.assign(call, { status: "active", reason: null, escalated: event.escalated });
        break;
      case "turn.interim":
        call.interim = event;
        break;
      case "turn.scored":
      case "turn.skipped":
        addTurn(call, event);
        break;
      case "call.escalated":
        call.escalated = call.summary.escalated = true;
        call.escalatedAt.add(event.turn);
        break;
      case "call.calmed":
        call.escalated = false;
        break;
      case "call.ended":
        if (event.reason === "erased") return this.#forget(call.call_id);
        Object.assign(call, { status: "ended", reason: event.reason, summary: event.summary, interim: null });
    }
    this.#put(call);
  }
}

function newCall({ call_id, platform, parameters, time }) {
  const summary = { duration_s: 0, turns_scored: 0, turns_skipped: 0, turns_angry: 0, escalated: false };
  return asCall({ call_id, platform, parameters, started_at: time, summary });
}

function addTurn(call, turn) {
  merge(call, { turns: [turn], escalatedAt: [] });
  if (turn.turn <= turnCount(call)) return; // the snapshot has counted it
  call.interim = null;
  call.summary[turn.type === "turn.scored" ? "turns_scored" : "turns_skipped"] += 1;
  call.summary.turns_angry += turn.angry ?? 0;
  call.summary.duration_s = turn.end_s;
}

export const feed = new Feed();
