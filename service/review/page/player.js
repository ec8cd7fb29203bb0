// Plays one turn, and says truthfully whether it is playing.

import { byId, setText } from "../shared/page.js";

const audio = new Audio();
let motion;

const say = (text) => setText(byId("sound-state"), text);

audio.onplaying = () => {
  say(`Playing, ${audio.duration.toFixed(1)} s`);
  motion?.cancel();
  motion = byId("played").animate({ transform: ["scaleX(0)", "scaleX(1)"] }, { duration: 1000 * audio.duration, fill: "forwards" });
};
audio.onended = () => say(`Played, ${audio.duration.toFixed(1)} s`);

/** Gives whether the sound began. */
export async function play(blob) {
  silence();
  audio.src = URL.createObjectURL(blob);
  try {
    await audio.play();
    return true;
  } catch (error) {
    // After a reload, a browser plays nothing until someone has pressed a key or a button.
    if (error.name === "NotAllowedError") say("Press Replay to hear this turn.");
    else if (error.name !== "AbortError") say("This browser cannot play sound. Check your speakers, and press Replay.");
    return false;
  }
}

export function silence() {
  audio.pause();
  URL.revokeObjectURL(audio.src);
  motion?.cancel();
  say("Loading…");
}
