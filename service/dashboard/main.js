// Wires the page together: the service's state flows into the views, and clicks flow back.

import { drawDetail } from "./call-detail.js";
import { byUrgency, drawList } from "./call-list.js";
import { Calls } from "./calls.js";
import { placeCall } from "./own-call.js";
import { ask, byId, setBadge, setNotice, sleep } from "./shared/page.js";
import { getJson } from "./shared/service.js";
import { askForKey } from "./shared/key-dialog.js";
import { microphone, recording, sampleCall } from "./sources.js";
import { drawTiles } from "./tiles.js";

const DRAW_MS = 200;
const POLL_MS = 1000;
const STATUS = { ok: ["Live", "good"], degraded: ["Degraded", "warning"], draining: ["Draining", "warning"] };

const calls = new Calls();
let chosenId = null;
let chosenTurn = null;
let feedProblem = "Connecting";
let pointerIsDown = false;

function draw(everything = false) {
  if (!everything && (calls.changed.size === 0 || pointerIsDown)) return;
  const forgotten = calls.changed.has(chosenId) && !calls.byId.has(chosenId);
  if (forgotten || !chosenId) {
    [chosenId, chosenTurn] = [[...calls.byId.values()].sort(byUrgency)[0]?.call_id, null];
    everything = true;
  }
  drawList(calls, chosenId);
  if (everything || calls.changed.has(chosenId)) drawDetail(calls.byId.get(chosenId), chosenTurn);
  calls.changed.clear();
}

function choose(id, turn = null) {
  [chosenId, chosenTurn] = [id, turn];
  draw(true);
}

async function followCalls() {
  for (;;) {
    try {
      await calls.follow(() => (feedProblem = null));
      feedProblem = "Reconnecting";
    } catch (error) {
      const refused = error.status === 401 || error.status === 403;
      feedProblem = refused ? "Needs a key" : "Reconnecting";
      if (refused) {
        calls.clear();
        await askForKey(error.status === 401 ? "Enter a key that may read events. Only this tab keeps it." : error.message, "v1/calls?limit=1");
      }
    }
    await sleep(POLL_MS);
  }
}

async function pollHealth() {
  for (;;) {
    try {
      const health = await getJson("health");
      drawTiles(health, calls);
      setBadge(byId("status"), feedProblem ? [feedProblem, "warning"] : STATUS[health.status]);
    } catch {
      setBadge(byId("status"), ["Unreachable", "angry"]);
    }
    await sleep(POLL_MS);
  }
}

async function play(openSource) {
  if (byId("sources").hidden) return;
  byId("sources").hidden = true;
  setNotice("problem", "");
  try {
    const source = await openSource();
    if (source) await placeCall(source, choose);
  } catch (error) {
    setNotice("problem", error.message);
  }
  byId("sources").hidden = false;
}

function playFile([file]) {
  if (file) play(() => recording(file));
}

byId("play-sample").onclick = () => play(sampleCall);
byId("use-microphone").onclick = () => play(microphone);
byId("choose-file").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  playFile(target.files);
  target.value = "";
};
window.ondragover = (event) => event.preventDefault();
window.ondrop = (event) => {
  event.preventDefault();
  playFile(event.dataTransfer.files);
};
byId("change-key").onclick = async () => {
  await askForKey("Only this tab keeps it. Leave it empty to forget it.", "v1/calls?limit=1");
  calls.disconnect();
};

byId("calls").oninput = () => draw(true);
byId("rows").onclick = ({ target }) => target.closest(".row") && choose(target.closest(".row").value);
byId("turns").onclick = ({ target }) => target.value && choose(chosenId, Number(target.value));
// Nothing may move or be replaced between a press and its release, or the click would be lost.
window.onpointerdown = ({ button }) => (pointerIsDown = button === 0);
window.onpointerup = window.onpointercancel = window.onblur = () => (pointerIsDown = false);

setInterval(draw, DRAW_MS);
followCalls();
pollHealth();
