// Audio that a visitor can play into the service. A source has a `name`, a `label` and a `rate`.
// `start(send, finish)` begins passing on its samples in real time, and `stop()` releases it.

import { ask, byId, element } from "./shared/page.js";
import { request } from "./shared/service.js";

const LINE_RATE = 8000;
const HIGHEST_RATE = 48000;
const PACKET_MS = 50;
const MAX_FILE_MB = 64;

export async function sampleCall() {
  const audio = await decode(await request("sample-call.wav"));
  return playback("synthetic-sample", "Playing a synthetic voice", audio.getChannelData(0));
}

export async function recording(file) {
  if (file.size > MAX_FILE_MB * 2 ** 20) {
    throw new Error(`that file is over ${MAX_FILE_MB} MB; play it with "angerline stream"`);
  }
  const audio = await decode(file).catch(() => {
    throw new Error(`this browser cannot read ${file.name} as audio; "angerline stream" reads more formats`);
  });
  const samples = await callerIn(audio);
  return samples && playback("recording", "Playing your recording", samples);
}

export async function microphone() {
  if (!navigator.mediaDevices) throw new Error("browsers allow the microphone only over HTTPS or on localhost");
  // The browser's clean-up would level out the very changes that signal anger.
  const audio = { autoGainControl: false, noiseSuppression: false, echoCancellation: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(`the microphone is not available (${error.message})`);
  });
  let context = new AudioContext();
  if (context.sampleRate > HIGHEST_RATE) {
    context.close();
    context = new AudioContext({ sampleRate: HIGHEST_RATE });
  }
  await context.audioWorklet.addModule("microphone-worklet.js");
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "microphone", mono);
  return {
    name: "microphone",
    label: "Listening",
    rate: context.sampleRate,
    start(send, finish) {
      capture.port.onmessage = ({ data }) => send(data);
      stream.getTracks()[0].onended = finish;
      context.createMediaStreamSource(stream).connect(capture);
    },
    stop() {
      capture.port.onmessage = null;
      for (const track of stream.getTracks()) track.stop();
      context.close();
    },
  };
}

async function decode(blob) {
  return new OfflineAudioContext(1, 1, LINE_RATE).decodeAudioData(await blob.arrayBuffer());
}

/** The caller's samples: channels that differ are never mixed. Null if the visitor will not say. */
async function callerIn(audio) {
  const channels = Array.from({ length: audio.numberOfChannels }, (_, n) => audio.getChannelData(n));
  if (channels.every((channel) => correlation(channel, channels[0]) > 0.98)) return channels[0];
  const names = channels.length === 2 ? ["Left", "Right"] : channels.map((_, n) => `Channel ${n}`);
  byId("channels").replaceChildren(...names.map((name, n) => element("button", { textContent: name, value: n })));
  return channels[await ask(byId("channel-dialog"))] ?? null;
}

function correlation(a, b) {
  const dot = (x, y) => x.reduce((sum, value, n) => sum + value * y[n], 0);
  return a === b ? 1 : Math.abs(dot(a, b)) / Math.sqrt(dot(a, a) * dot(b, b));
}

function playback(name, label, samples) {
  const context = new AudioContext();
  let timer;
  return {
    name,
    label,
    rate: LINE_RATE,
    start(send, finish) {
      const buffer = context.createBuffer(1, samples.length, LINE_RATE);
      buffer.copyToChannel(samples, 0);
      const speaker = new AudioBufferSourceNode(context, { buffer });
      speaker.connect(context.destination);
      speaker.start();

      const began = performance.now();
      let sent = 0;
      timer = setInterval(() => {
        const due = Math.round(((performance.now() - began) / 1000) * LINE_RATE);
        send(samples.subarray(sent, due));
        sent = due;
        if (sent >= samples.length) finish();
      }, PACKET_MS);
    },
    stop() {
      clearInterval(timer);
      context.close();
    },
  };
}
