// Recordings that the visitor picks or drops. The service reads and scores them, and keeps nothing.

import { toLive } from "../address.js";
import { asCall, placeOf } from "../call/call.js";
import { open } from "../call/list.js";
import { clearProblems, report } from "../problems.js";
import { redraw } from "../redraw.js";
import { ask, byId, fromTemplate, sentence, setText } from "../shared/page.js";
import { getJson, query, request } from "../shared/service.js";

const UPLOAD_S = 600;

/** By name, as calls. They last until the page is reloaded. */
export const recordings = new Map();

const waiting = [];
let scoring = null;

async function scoreAll(files) {
  waiting.push(...files);
  if (scoring) return drawProgress();
  const { signal } = (scoring = new AbortController());
  clearProblems();
  for (; waiting.length; waiting.shift()) {
    drawProgress();
    await score(waiting[0], signal).catch((error) => signal.aborted || report(naming(waiting[0], error.message)));
  }
  scoring = null;
  if (byId("scoring").contains(document.activeElement)) byId("choose-file").focus();
  drawProgress();
}

function drawProgress() {
  byId("scoring").hidden = !waiting.length;
  setText(byId("scoring-what"), `Scoring ${waiting[0]?.name}${waiting.length > 1 ? `, with ${waiting.length - 1} more to come` : ""}…`);
}

/** Most of the service's causes begin with the file's name. */
function naming({ name }, cause) {
  return cause.toLowerCase().startsWith(name.toLowerCase()) ? name + cause.slice(name.length) : `${name}: ${cause}`;
}

async function score(file, signal) {
  // To `fetch`, a file that cannot be read looks like a network that is down.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("This cannot be read. If it is a folder, drop the files that are in it.");
  });
  const upload = (send, route, channel) => {
    return send(`v1/${route}?${query({ filename: file.name, channel })}`, { body: file, signal, timeoutS: UPLOAD_S });
  };
  const side = async (channel) => URL.createObjectURL(await upload(request, "audio", channel));

  let audio;
  const result = await upload(getJson, "score").catch(async (error) => {
    if (!error.details?.channels) throw error;
    const sides = [];
    while (sides.length < error.details.channels) sides.push(await side(sides.length));
    const channel = await askForCaller(file, sides);
    audio = sides[channel];
    return audio ? upload(getJson, "score", channel) : null;
  });
  if (!result) return;

  const call = asRecording(file, result);
  recordings.set(call.call_id, call);
  open({ ...toLive(), ...placeOf(call) });
  call.audio = audio ?? (await side(result.channel));
  redraw();
}

const sideName = (channel, channels) => (channels === 2 ? ["left side", "right side"][channel] : `channel ${channel}`);

/** Gives the caller's channel, or "" if the visitor will not say. */
async function askForCaller(file, sides) {
  const choices = sides.map((src, channel) => {
    const choice = fromTemplate("channel");
    const [name, button, player] = choice.children;
    name.textContent = player.ariaLabel = sideName(channel, sides.length);
    button.value = channel;
    player.src = src;
    player.onplay = () => choices.forEach((other) => other === choice || other.lastElementChild.pause());
    return choice;
  });
  setText(byId("channel-reason"), `${file.name} has ${sides.length} sides, and only the caller's should be scored. Listen, and choose.`);
  byId("channels").replaceChildren(...choices);
  const answer = await ask(byId("channel-dialog"));
  byId("channels").replaceChildren();
  sides.forEach((src, channel) => String(channel) === answer || URL.revokeObjectURL(src));
  return answer;
}

function asRecording(file, result) {
  const name = result.channels > 1 ? `${file.name}, ${sideName(result.channel, result.channels)}` : file.name;
  let call_id = name;
  for (let copy = 2; recordings.has(call_id); copy++) call_id = `${name} (${copy})`;
  const notes = result.warnings.map((warning) => naming(file, sentence(warning)));
  if (!result.summary.turns_scored) notes.unshift("No speech was found in this recording.");
  return asCall({ ...result, call_id, file, status: "ended", started_at: new Date().toISOString(), note: notes.join(" ") });
}

byId("choose-file").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  scoreAll([...target.files]);
  target.value = "";
};
byId("stop-scoring").onclick = () => {
  waiting.length = 1;
  scoring.abort();
};
window.ondragover = (event) => event.preventDefault();
window.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) scoreAll([...event.dataTransfer.files]);
};
