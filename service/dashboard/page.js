// Small helpers for the views. Text reaches the page only as `textContent`, never as markup.

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const percent = (share) => `${100 * share}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

export function setBadge(badge, [text, tone]) {
  if (badge.textContent !== text) badge.textContent = text;
  badge.className = `badge ${tone}`;
}

export function setNotice(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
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
