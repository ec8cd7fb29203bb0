// Runs on the audio thread, and hands the microphone's samples to the page in blocks.

const BLOCK_SAMPLES = 2048;

registerProcessor(
  "microphone",
  class extends AudioWorkletProcessor {
    #samples = [];

    process([[channel]]) {
      this.#samples.push(...(channel ?? []));
      if (this.#samples.length >= BLOCK_SAMPLES) this.port.postMessage(Float32Array.from(this.#samples.splice(0)));
      return true;
    }
  },
);
