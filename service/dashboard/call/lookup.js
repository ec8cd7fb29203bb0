// The chosen call, whole. Lists bring only a call's last turns or none, and a link only its name.

import { feed } from "../live/feed.js";
import { redraw } from "../redraw.js";
import { getJson, query } from "../shared/service.js";
import { asCall, keyOf, merge, startedAt, turnCount } from "./call.js";

const RETRY_MS = 3000;
const GONE = "The service has no call with this id. It may have expired or been erased.";

let current = {};

/** Gives the `call` as far as it is known, with a `note` on what it lacks, or else a `hint`. */
export function lookUp(id, started) {
  const followed = feed.find(id, started);
  const wanted = followed ?? `${started} ${id}`;
  if (current.wanted !== wanted) {
    // A new snapshot brings the same call with only its last turns. The others stay on the page.
    if (followed && current.call && keyOf(current.call) === keyOf(followed)) merge(followed, current.call);
    current = { wanted, call: followed };
    fetchInto(current, id, started);
  }

  const { call, problem, done } = current;
  if (!call) return { hint: problem ?? (done ? GONE : "Looking for the call…") };
  const missing = turnCount(call) - call.turns.length;
  const why = problem ?? (done ? "The service no longer has the others." : "Fetching the others…");
  return { call, note: missing > 0 ? `Only ${call.turns.length} of its ${turnCount(call)} turns are shown. ${why}` : "" };
}

/** The call state is the newer, but only the history lasts and has every escalation. */
async function fetchInto(lookup, id, started) {
  const name = encodeURIComponent(id);
  const paths = [`v1/calls/${name}?turns=all`, `v1/history/calls/${name}?${query({ started_at: started })}`];
  let problem = null;
  for (const path of paths) {
    try {
      const found = asCall(await getJson(path));
      if (found.status === "active") found.status = "open"; // only the feed can vouch for that
      if (startedAt(found, started)) lookup.call ??= found;
      if (lookup.call?.startedMs === found.startedMs) merge(lookup.call, found);
    } catch (error) {
      if (error.status !== 404) problem = error.message;
    }
    redraw();
  }
  Object.assign(lookup, { problem, done: true });
  if (problem) setTimeout(() => lookup === current && fetchInto(lookup, id, started), RETRY_MS);
}
