// A call that the visitor places from this page, over the native protocol.

import { byId } from "./shared/page.js";
import { request, openSocket } from "./shared/service.js";

const INTERIM_MS = 500;
const METER_RANGE_DB = 60;

/** Stream a source until it ends or the visitor hangs up. `onStart` is given the call's id. */
export async function placeCall(source, onStart) {
  const id = `${source.name}-${Math.random().toString(36).slice(2, 8)}`;
  const socket = openSocket(`v1/calls/${id}/audio?encoding=s16le&rate=${source.rate}&interim_ms=${INTERIM_MS}`);
  let opened = false;
  let stopped = false;

  function hangUp() {
    if (stopped) return;
    stopped = true;
    source.stop();
    if (socket.readyState === WebSocket.OPEN) socket.send('{"type":"end_call"}');
  }

  function send(samples) {
    socket.send(Int16Array.from(samples, (value) => Math.max(-32768, Math.min(32767, Math.round(value * 32768)))));
    const peak = samples.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-6);
    byId("input-level").value = 1 + (20 * Math.log10(peak)) / METER_RANGE_DB;
  }

  socket.onopen = () => {
    opened = true;
    byId("playing-what").textContent = source.label;
    byId("hang-up").onclick = hangUp;
    byId("playing").hidden = false;
    onStart(id);
    source.start(send, hangUp);
  };
  const { code, reason } = await new Promise((resolve) => (socket.onclose = resolve));
  hangUp();
  byId("playing").hidden = true;

  if (!opened) {
    await request("ready"); // a page is not told why a socket was refused, but this says if it was load
    throw new Error("the service refused the call; playing audio needs a key with the right to stream");
  }
  if (code !== 1000) throw new Error(reason || "the connection to the service was lost");
}
