// Hearing a turn: from a recording on this page, or as the service kept it, to be marked right or wrong.

import { go } from "../address.js";
import { redraw } from "../redraw.js";
import { askForKey } from "../shared/key-dialog.js";
import { byId, setNotice, sleep } from "../shared/page.js";
import { getJson, query, request } from "../shared/service.js";
import { keyOf, placeOf } from "./call.js";
import { drawPlayhead } from "./chart.js";

const WRITTEN_MS = 1500; // by when a new turn's audio has reached the history
const MARGIN_S = 0.15;

const player = byId("player");
const clip = new Audio();
let shown = {};
let kept = new Map();
let keptAsOf = null;
let stopAt = Infinity;

export const isKept = (turn) => kept.has(turn.turn);

export function drawListening(call, turn) {
  const key = call && keyOf(call);
  if (key !== shown.key) {
    kept = new Map();
    clip.pause();
  }
  if (key !== shown.key || turn?.turn !== shown.turn?.turn) setNotice("listening-problem", "");
  shown = { key, call, turn };

  const asOf = call && !call.file && `${key} ${call.turns.length}`;
  if (asOf && asOf !== keptAsOf) findKept(call, asOf);
  keptAsOf = asOf;

  player.hidden = !call?.audio;
  if (player.hidden) player.pause();
  else if (player.src !== call.audio) player.src = call.audio;
  drawPlayhead(call?.audio && player.currentTime ? player.currentTime : null);

  const stored = kept.get(turn?.turn);
  byId("listening").hidden = !(stored || (turn && call.audio));
  byId("marks").hidden = !stored;
  for (const button of byId("marks").querySelectorAll("button")) button.ariaPressed = button.value === stored?.mark;
}

async function findKept(call, asOf) {
  for (const delay of [0, WRITTEN_MS]) {
    await sleep(delay);
    if (asOf !== keptAsOf) return;
    // Without an answer there is nothing to offer, and the notice of the outage says why.
    const found = await getJson(`v1/review/turns?${query({ call_id: call.call_id, started_at: call.started_at })}`).catch(() => null);
    if (!found || asOf !== keptAsOf) continue;
    for (const stored of found.turns) if (!isKept(stored)) kept.set(stored.turn, stored);
    redraw();
  }
}

/** Do something with the turn that is shown, asking for a review key if that is what it lacks. */
async function withTurn(work) {
  const { call, turn } = shown;
  const stored = kept.get(turn.turn);
  const path = stored && `v1/review/turns/${encodeURIComponent(stored.id)}`;
  go({ ...placeOf(call), turn: turn.turn }); // so that the next turn does not take its place
  setNotice("listening-problem", "");
  try {
    await work(path, stored, turn).catch(async (error) => {
      if (!error.needsKey || !(await askForKey("Hearing and marking turns needs a review key.", "v1/review/key"))) throw error;
      await work(path, stored, turn);
    });
  } catch (error) {
    if (error.name !== "AbortError") setNotice("listening-problem", error.message);
  }
  redraw();
}

async function hear(path, stored, turn) {
  if (!stored) {
    [player.currentTime, stopAt] = [Math.max(0, turn.start_s - MARGIN_S), turn.end_s + MARGIN_S];
    return player.play();
  }
  const wav = await request(`${path}/audio`);
  URL.revokeObjectURL(clip.src);
  clip.src = URL.createObjectURL(wav);
  await clip.play();
}

/** Pressing a mark again takes it back. */
async function mark(path, stored, pressed) {
  const mark = stored.mark === pressed ? null : pressed;
  await request(`${path}/mark`, { method: "PUT", json: { mark } });
  stored.mark = mark;
}

byId("hear").onclick = () => withTurn(hear);
byId("marks").onclick = ({ target }) => target.value && withTurn((path, stored) => mark(path, stored, target.value));
clip.onplaying = clip.onpause = () => (byId("hear").ariaPressed = !clip.paused);
player.onpause = player.onemptied = () => (stopAt = Infinity);
player.ontimeupdate = () => {
  if (player.currentTime >= stopAt) player.pause();
  redraw();
};
