// Finding calls: by any part of what the page has, and by whole values among those it has not.

import { asCall } from "../call/call.js";
import { redraw } from "../redraw.js";
import { sleep } from "../shared/page.js";
import { getJson, query } from "../shared/service.js";

const NAME_AND_VALUE = /^(?:parameter\.)?([^=:]+?)\s*[=:]\s*(.*)$/;
const TYPING_MS = 300;
const MOST_FOUND = 100;

let current = { text: "", calls: [] };

/** A test of whether a call fits what was typed. */
export function matcher(text) {
  const wanted = text.toLowerCase();
  const [, name, value] = wanted.match(NAME_AND_VALUE) ?? [];
  return (call) => {
    if (!wanted) return true;
    const facts = [["id", call.call_id], ["platform", call.platform ?? ""], ...Object.entries(call.parameters)];
    return facts.some(([its, given]) => {
      const fact = given.toLowerCase();
      return fact.includes(wanted) || (its.toLowerCase() === name && fact.startsWith(value));
    });
  };
}

/** The ended `calls` that the service has found so far, and a `note` if there may be others. */
export function searchService(text) {
  if (text !== current.text) search((current = { text, calls: [], note: text && "Searching earlier calls…" }));
  return current;
}

async function search(state) {
  await sleep(TYPING_MS);
  if (state !== current || !state.text) return;
  const [, name, value] = state.text.match(NAME_AND_VALUE) ?? [];
  // The call state is asked too, since there may be no history.
  const paths = [
    `v1/calls/${encodeURIComponent(state.text)}`,
    value && `v1/calls?${query({ [`parameter.${name}`]: value, status: "ended", limit: MOST_FOUND })}`,
    `v1/history/calls?${query({ search: state.text, limit: MOST_FOUND })}`,
  ];
  let note = "";
  for (const path of paths.filter(Boolean)) {
    try {
      const found = await getJson(path);
      state.calls.push(...(found.calls ?? [found]).filter((call) => call.status !== "active").map(asCall));
      if (found.next) note = "There are more in History.";
    } catch (error) {
      if (error.status !== 404) note = `Earlier calls could not be searched. ${error.message}`;
    }
    redraw();
  }
  state.note = note;
}
