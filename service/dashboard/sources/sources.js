// Audio that a visitor can play into the service. A source has a `name`, a `label` and a `rate`.
// `start(send, finish)` begins passing on its samples in real time, until its `signal` aborts.

import { clock } from "../shared/page.js";
import { request } from "../shared/service.js";

const LINE_RATE = 8000;
const HIGHEST_RATE = 48000;
const PACKET_MS = 50;
const NO_MICROPHONE = {
  NotAllowedError: "The browser was not allowed to use the microphone. Allow it in this site's settings.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

/** It may have aborted while the browser was asking for permission. */
function whenOver(signal, release) {
  if (signal.aborted) release();
  else signal.addEventListener("abort", release);
  signal.throwIfAborted();
}

export async function sampleCall(signal) {
  const context = new AudioContext();
  whenOver(signal, () => context.close());
  const wav = await (await request("sample-call.wav", { signal })).arrayBuffer();
  const buffer = await new OfflineAudioContext(1, 1, LINE_RATE).decodeAudioData(wav);
  const samples = buffer.getChannelData(0).slice();
  return {
    name: "synthetic-sample",
    label: `Playing a synthetic voice (${clock(buffer.duration)})`,
    rate: LINE_RATE,
    start(send, finish) {
      const speaker = new AudioBufferSourceNode(context, { buffer });
      speaker.connect(context.destination);
      speaker.start();

      const began = performance.now();
      let sent = 0;
      const timer = setInterval(() => {
        const due = Math.round(((performance.now() - began) / 1000) * LINE_RATE);
        send(samples.subarray(sent, due));
        sent = due;
        if (sent >= samples.length) finish();
      }, PACKET_MS);
      whenOver(signal, () => clearInterval(timer));
    },
  };
}

export async function microphone(signal) {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the microphone only over HTTPS or on localhost.");
  // The browser's clean-up would level out the very changes that signal anger.
  const audio = { autoGainControl: false, noiseSuppression: false, echoCancellation: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(NO_MICROPHONE[error.name] ?? `The microphone is not available (${error.message}).`);
  });
  whenOver(signal, () => stream.getTracks().forEach((track) => track.stop()));

  let context = new AudioContext();
  if (context.sampleRate > HIGHEST_RATE) {
    context.close();
    context = new AudioContext({ sampleRate: HIGHEST_RATE });
  }
  whenOver(signal, () => context.close());
  await context.audioWorklet.addModule(new URL("microphone-worklet.js", import.meta.url));
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "microphone", mono);
  const input = context.createMediaStreamSource(stream);
  return {
    name: "microphone",
    label: "Listening to your microphone",
    rate: context.sampleRate,
    start(send, finish) {
      capture.port.onmessage = ({ data }) => signal.aborted || send(data);
      stream.getTracks()[0].onended = finish;
      input.connect(capture);
    },
  };
}
