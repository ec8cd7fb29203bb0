// What the page shows is all in its address, so that a reload keeps it and it can be linked to.
// It goes after the `#`, which browsers do not send, since a search may name a customer.

import { query } from "./shared/service.js";

export const NO_CALL = { call: null, started: null, recording: null, turn: null };

const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export let address = read();

export const linkTo = (changes) => `#${query({ ...address, ...changes })}`;

/** The changes that lead to the Live page, with no filter to hide a new call. */
export const toLive = () => Object.fromEntries(Object.keys(address).map((name) => [name, null]));

/** A `step` is a change that the Back button undoes. */
export function go(changes, { step = false } = {}) {
  history[step ? "pushState" : "replaceState"](null, "", linkTo(changes));
  window.dispatchEvent(new Event("hashchange"));
}

window.addEventListener("hashchange", () => (address = read()));
