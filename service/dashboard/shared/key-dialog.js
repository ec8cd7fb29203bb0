// Asks for a key, and stays open to say what is wrong with one that the service will not take.

import { ask, element, setNotice } from "./page.js";
import { request, saveKey } from "./service.js";

// What mail and chat programs put around a key: spaces, invisible marks and curly quotes.
const WRAPPING = /^[\s\p{Cf}\p{Pi}\p{Pf}„‚]+|[\s\p{Cf}\p{Pi}\p{Pf}]+$/gu;

const reason = element("p", { id: "key-reason", className: "quiet" });
const input = element("input", { id: "key", type: "password", autocomplete: "off", ariaLabel: "API key" });
const form = element(
  "form",
  {},
  element("h2", { id: "key-title" }, "API key"),
  reason,
  input,
  element("p", { id: "key-problem", className: "notice", role: "alert", hidden: true }),
  element(
    "div",
    { className: "buttons" },
    element("button", { type: "button", className: "button", onclick: () => dialog.close() }, "Cancel"),
    element("button", { className: "button primary" }, "Connect"),
  ),
);
const dialog = element("dialog", { id: "key-dialog" }, form);
dialog.setAttribute("aria-labelledby", "key-title");
document.body.append(dialog);

/** Gives whether a key was saved: one that may GET `probe`, or none if the user left it empty. */
export async function askForKey(why, probe) {
  if (dialog.open) return false;
  const asking = new AbortController();
  reason.textContent = `${why} Only this tab keeps the key.`;
  setNotice("key-problem", "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const key = input.value.replace(WRAPPING, "");
    try {
      const [stray] = key.match(/[^ -~]/u) ?? [];
      if (stray) throw new Error(`A key cannot hold the character ${stray}. Copy the key again, as plain text.`);
      if (key) await request(probe, { key, signal: asking.signal });
      saveKey(key);
      dialog.close("saved");
    } catch (error) {
      setNotice("key-problem", error.message);
      input.select();
    }
  };
  const answer = await ask(dialog);
  asking.abort();
  input.value = "";
  return answer === "saved";
}
