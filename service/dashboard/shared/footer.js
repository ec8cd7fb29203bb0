// The footer, which says what the service keeps. Where it cannot find out, it claims nothing.

import { byId, counted, setText, sleep } from "./page.js";
import { getJson, keyChange } from "./service.js";

const REFRESH_MS = 10_000;

export async function followFooter() {
  for (;;) {
    const changed = keyChange();
    const [health, audio] = await Promise.all(["health", "v1/review/audio"].map((path) => getJson(path).catch(() => null)));
    setText(byId("kept"), [health && ofCalls(health.history), audio && ofAudio(audio)].filter(Boolean).join(" "));
    await Promise.race([sleep(REFRESH_MS), changed]);
  }
}

function ofCalls({ kind, keep_days }) {
  return kind === "none" ? "No history is kept." : `Calls and their scores are kept for ${counted(keep_days, "day")}.`;
}

function ofAudio({ keeping, turns }) {
  if (keeping) return `The audio of a sample of turns is kept for review (${counted(turns, "turn")} now).`;
  return turns ? `No audio of live calls is being kept, but that of ${counted(turns, "turn")} is stored.` : "No audio is stored.";
}
