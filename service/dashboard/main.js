// Wires the page together. Live and History each supply a list of calls, and share the rest.

import { address, go, NO_CALL } from "./address.js";
import { drawDetail } from "./call/detail.js";
import { drawList } from "./call/list.js";
import { lookUp } from "./call/lookup.js";
import { drawHistory, leaveHistory } from "./history/history.js";
import { feed } from "./live/feed.js";
import { drawStatus, followHealth, health } from "./live/health.js";
import { drawLive } from "./live/live.js";
import { keepDrawing } from "./redraw.js";
import { followFooter } from "./shared/footer.js";
import { byId } from "./shared/page.js";
import { recordings } from "./sources/recordings.js";
import "./sources/own-call.js";

const NO_LIST = { calls: [] };

// Until the user chooses a call, the first is shown, and stays for as long as it is in the list.
let standIn = null;
let standInFor = null;

function draw() {
  const page = address.page === "history" ? "history" : "live";
  for (const part of document.querySelectorAll("[data-page]")) part.hidden = part.dataset.page !== page;
  for (const name of ["live", "history"]) byId(`to-${name}`).ariaCurrent = name === page ? "page" : null;
  document.body.className = `${page} ${address.call || address.recording ? "call-chosen" : ""}`;
  drawStatus();

  if (page === "live") leaveHistory();
  const list = page === "live" ? drawLive() : drawHistory(health);
  document.querySelector("main").hidden = !list && !address.call;
  const chosen = choose(list ?? NO_LIST);
  drawList(list ?? NO_LIST, chosen.call);
  drawDetail(chosen, health?.escalate_at);
}

function choose({ calls, hint }) {
  if (address.recording) {
    return { call: recordings.get(address.recording), hint: "Recordings are not kept. Drop this one on the page again." };
  }
  if (address.call) return lookUp(address.call, address.started);
  const exact = calls[0]?.call_id === address.search?.trim();
  const stays = !exact && standInFor === location.hash && calls.find((call) => call.call_id === standIn?.call_id);
  [standIn, standInFor] = [stays || calls[0], location.hash];
  if (!standIn) return { hint };
  return standIn.file ? { call: standIn } : lookUp(standIn.call_id, standIn.started_at);
}

byId("change-key").onclick = () => feed.askForKey("Enter another key, or none to forget this one.");
byId("back").onclick = () => {
  const row = byId("rows").querySelector("[aria-current]");
  go(NO_CALL);
  row?.focus();
};

keepDrawing(draw);
feed.follow();
followHealth();
followFooter();
