// From the page's address to the history's filters. The form narrows everything on the page.
// A click on a period or a prompt narrows only the calls, so that the reports stay as they were.

import { address, go, NO_CALL } from "../address.js";
import { byId } from "../shared/page.js";

export const WHOLE_LIST = { ...NO_CALL, period: null, prompt: null, angry: null };

const DAY_MS = 24 * 3600 * 1000;
const TYPING_MS = 350;
const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", timeZone: "UTC" });

const form = byId("filters");
const fields = [...form.elements].filter(({ name }) => name);
let typing = null;

/** Dates are ISO strings, and are counted in days from 1970. */
export const dayNumber = (date) => Date.parse(date) / DAY_MS;

export const dayName = (day) => DATE.format(day * DAY_MS);

export const daysInPeriod = () => (address.by === "week" ? 7 : 1);

export const periodName = (date) => `${address.by === "week" ? "the week of " : ""}${dayName(dayNumber(date))}`;

/** What is not a date is passed on, for the service to refuse. */
const later = (date, days) => new Date((dayNumber(date) + days) * DAY_MS).toJSON()?.slice(0, 10) ?? date;

export function reportFilters() {
  const today = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toJSON().slice(0, 10);
  const dates = { since: address.from, until: address.to && later(address.to, 1) };
  return {
    ...(address.days === "dates" ? dates : { since: address.days && later(today, 1 - address.days) }),
    tz: Intl.DateTimeFormat().resolvedOptions().timeZone,
    platform: address.platform?.trim().toLowerCase(),
    search: address.search?.trim(),
    angry: address.only === "angry" || null,
    escalated: address.only === "escalated" || null,
  };
}

export function listFilters() {
  const filters = { ...reportFilters(), prompt: address.prompt };
  if (address.angry) filters.angry = true;
  if (address.period) {
    filters.since = [filters.since, address.period].filter(Boolean).sort().at(-1);
    filters.until = [filters.until, later(address.period, daysInPeriod())].filter(Boolean).sort()[0];
  }
  return filters;
}

export function listTitle() {
  if (address.prompt) return `Calls ${listFilters().angry ? "that were angry at" : "that reached"} ${address.prompt}`;
  return dayNumber(address.period) ? `Calls of ${periodName(address.period)}` : "Calls, newest first";
}

export function drawFilters() {
  for (const label of form.querySelectorAll(".dates")) label.hidden = address.days !== "dates";
  if (typing) return;
  for (const field of fields) if (field.value !== (address[field.name] ?? "")) field.value = address[field.name] ?? "";
}

export function applyFilters() {
  clearTimeout(typing);
  typing = null;
  const changed = fields.filter(({ name, value }) => value !== (address[name] ?? ""));
  if (changed.length) go({ ...WHOLE_LIST, ...Object.fromEntries(changed.map(({ name, value }) => [name, value])) });
}

byId("history").oninput = ({ target }) => {
  clearTimeout(typing);
  if (target.matches("select")) applyFilters();
  else typing = setTimeout(applyFilters, TYPING_MS);
};
