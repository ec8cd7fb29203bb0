// What went wrong with the things that the user asked for. One problem does not hide another.

import { byId, element } from "./shared/page.js";

export function report(text) {
  byId("problem").append(element("p", {}, text));
  byId("problems").hidden = false;
}

export function clearProblems() {
  byId("problem").replaceChildren();
  byId("problems").hidden = true;
}

byId("dismiss").onclick = clearProblems;
