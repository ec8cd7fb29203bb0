// The Live page: which of the recent calls are listed, and in what order.

import { address, go, NO_CALL } from "../address.js";
import { isLive, keyOf } from "../call/call.js";
import { byId, number, setText } from "../shared/page.js";
import { recordings } from "../sources/recordings.js";
import { feed } from "./feed.js";
import { matcher, searchService } from "./search.js";

const VIEWS = {
  "": { has: () => true, none: "No calls yet." },
  live: { has: isLive, none: "No call is live." },
  escalated: { has: (call) => call.summary.escalated, none: "No call has escalated lately." },
};
const WELCOME = "Play the sample call, drop a recording on this page, or speak into the microphone. Each turn appears here as soon as it ends.";

/** Draws the toolbar, and gives the list. */
export function drawLive() {
  const view = Object.hasOwn(VIEWS, address.view) ? address.view : "";
  if (byId("search").value !== (address.search ?? "")) byId("search").value = address.search ?? "";
  const text = byId("search").value.trim();

  const recent = [...recordings.values(), ...feed.calls.values()].filter(matcher(text));
  const earlier = searchService(feed.problem ? "" : text);
  const found = [...new Map([...earlier.calls, ...recent].map((call) => [keyOf(call), call])).values()];
  for (const input of byId("views").querySelectorAll("input")) {
    input.checked = input.value === view;
    setText(input.nextElementSibling, feed.problem ? "–" : number(found.filter(VIEWS[input.value].has).length));
  }

  const urgency = (call) => {
    if (call.call_id.toLowerCase() === text.toLowerCase()) return call.call_id === text ? 5 : 4;
    return call.status === "ended" ? Number(Boolean(call.file)) : 2 + Boolean(call.escalated);
  };
  const calls = found.filter(VIEWS[view].has).sort((a, b) => urgency(b) - urgency(a) || b.startedMs - a.startedMs);
  const none = feed.problem ? "The calls are not known until the page connects." : text ? "No call matches." : VIEWS[view].none;
  return { calls, note: earlier.note || (calls.length ? "" : none), hint: text || view || feed.problem ? "No call to show." : WELCOME };
}

byId("views").oninput = ({ target }) => go({ ...NO_CALL, view: target.value });
byId("search").oninput = ({ target }) => go({ ...NO_CALL, search: target.value });
