// Small helpers for the views. Text reaches the page only as `textContent`, never as markup.

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

/** Children that are strings become text. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A length for a style. */
export const percent = (share) => `${100 * share}%`;

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/** The service words its causes as clauses. */
export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?!]$/, "$&.");

/** Text that has not changed is left alone, so that it stays selected and is not read out again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setBadge(badge, [text, tone]) {
  setText(badge, text);
  badge.className = `badge ${tone}`;
}

/** An empty text hides the notice. */
export function setNotice(id, text) {
  setText(byId(id), text);
  byId(id).hidden = !text;
}

/** Show a dialog, and give the value of the button that closed it. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A label at its place in a chart. */
export function placed(text, style, className = "") {
  const label = element("span", { className }, text);
  Object.assign(label.style, style);
  return label;
}
