// Whether what the page shows is current, and if not, why.

import { needsAttention } from "../call/call.js";
import { redraw } from "../redraw.js";
import { byId, sentence, setBadge, setNotice, setText, sleep } from "../shared/page.js";
import { getJson } from "../shared/service.js";
import { feed } from "./feed.js";
import { drawTiles, noteTrends } from "./tiles.js";

const POLL_MS = 1000;
const TIMEOUT_S = 5;
const STATUS = { ok: ["Live", "good"], degraded: ["Degraded", "warning"], draining: ["Draining", "warning"] };

/** The last answer of /health, or null if the last request got none. */
export let health = null;
let outage = "";

const escalatedNow = () => (feed.problem ? null : [...feed.calls.values()].filter(needsAttention).length);

export async function followHealth() {
  for (;;) {
    try {
      [health, outage] = [await getJson("health", { timeoutS: TIMEOUT_S }), ""];
    } catch (error) {
      [health, outage] = [null, `${error.message} This page keeps trying.`];
    }
    noteTrends(health, escalatedNow());
    redraw();
    await sleep(POLL_MS);
  }
}

export function drawStatus() {
  let badge = STATUS[health?.status] ?? ["Connecting", ""];
  if (feed.problem) badge = [feed.problem.badge, "warning"];
  setBadge(byId("status"), outage ? ["Unreachable", "angry"] : badge);
  setNotice("outage", outage || (feed.problem?.cause ?? ""));
  setNotice("warnings", health?.warnings.map(sentence).join(" ") ?? "");
  if (health) setText(byId("about"), `Version ${health.version}, model ${health.model}.`);

  const escalated = escalatedNow();
  drawTiles(health, escalated);
  document.title = escalated ? `(${escalated} escalated) angerline` : "angerline";
}
