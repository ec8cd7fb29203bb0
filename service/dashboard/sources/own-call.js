// A call that the visitor places from this page, over the native protocol.

import { toLive } from "../address.js";
import { open } from "../call/list.js";
import { clearProblems, report } from "../problems.js";
import { byId, setText } from "../shared/page.js";
import { getJson, openSocket, request } from "../shared/service.js";
import { microphone, sampleCall } from "./sources.js";

const INTERIM_MS = 500;
const METER_RANGE_DB = 60;
const PATIENCE_MS = 10_000;
const STARTERS = ["play-sample", "use-microphone"].map(byId);

let call = null;

/** The source lets go of its devices when `signal` aborts, which every way out of here does. */
async function place(openSource, waiting) {
  if (call) return;
  const { signal } = (call = new AbortController());
  clearProblems();
  draw(waiting, "Cancel");
  try {
    const cancelled = new Promise((resolve) => signal.addEventListener("abort", () => resolve(null)));
    const source = await Promise.race([openSource(signal), cancelled]);
    if (source) await stream(source, call);
  } catch (error) {
    report(error.message);
  }
  call.abort();
  call = null;
  // Not to the button that started it, where a second press of Enter would call again.
  if (byId("playing").contains(document.activeElement)) byId("detail").focus({ preventScroll: true });
  draw("", "");
}

function draw(what, action) {
  setText(byId("playing-what"), what);
  setText(byId("hang-up"), action);
  byId("input-level").value = 0;
  byId("playing").hidden = !what;
  for (const button of STARTERS) button.ariaDisabled = Boolean(what); // `disabled` would drop focus
}

/** Until the source ends or the visitor hangs up. */
async function stream(source, call) {
  const id = `${source.name}-${Math.random().toString(36).slice(2, 8)}`;
  const socket = openSocket(`v1/calls/${id}/audio?encoding=s16le&rate=${source.rate}&interim_ms=${INTERIM_MS}`);
  const { promise: closing, resolve: closed } = Promise.withResolvers();
  const unanswered = setTimeout(closed, PATIENCE_MS, {});
  let opened = false;
  let cause = "";

  function send(samples) {
    socket.send(Int16Array.from(samples, (value) => Math.max(-32768, Math.min(32767, Math.round(value * 32768)))));
    const peak = samples.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-6);
    byId("input-level").value = 1 + (20 * Math.log10(peak)) / METER_RANGE_DB;
  }

  call.signal.addEventListener("abort", () => {
    if (socket.readyState !== WebSocket.OPEN) return closed({ code: 1000 });
    socket.send('{"type":"end_call"}');
    setTimeout(closed, PATIENCE_MS, {});
  });
  socket.onopen = () => {
    opened = true;
    clearTimeout(unanswered);
    draw(source.label, "Hang up");
    open({ ...toLive(), call: id });
    source.start(send, () => call.abort());
  };
  socket.onmessage = ({ data }) => (cause = JSON.parse(data).message ?? cause);
  socket.onclose = closed;
  const { code } = await closing;
  socket.close();
  call.abort();
  if (code === 1000) return;
  if (opened) throw new Error(`The call was cut off: ${cause || "the connection to the service was lost"}.`);
  throw new Error(`The call could not start. ${await whyRefused().catch((error) => error.message)}`);
}

/** A page is not told why a socket was refused, so this asks in other ways. */
async function whyRefused() {
  const health = await getJson("health");
  await request("v1/score", { method: "POST" }).catch((error) => {
    if (error.needsKey) throw error; // scoring needs the same right as streaming
  });
  if (health.status === "draining") return "The service is shutting down.";
  if (health.active_calls >= health.capacity) return "The service has as many calls as it can take.";
  return "The service answers, but the call's WebSocket did not open. A proxy may be blocking it.";
}

byId("play-sample").onclick = () => place(sampleCall, "Fetching the sample call…");
byId("use-microphone").onclick = () => place(microphone, "Waiting for the microphone. Your browser may be asking you to allow it.");
byId("hang-up").onclick = () => call?.abort();
