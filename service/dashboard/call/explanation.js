// A turn's verdict, and what each part of the voice added to it.

import { byId, fromTemplate, percent, setText } from "../shared/page.js";
import { isLive, isScored } from "./call.js";

const DRIVERS = {
  learned: "Overall sound of the voice",
  pitch: "Pitch",
  loudness: "Loudness",
  intensity: "Intensity",
  mfcc: "Timbre",
  spectrals: "Brightness and its changes",
  formants: "Vowel shape",
  other: "Voice quality and rhythm",
  baseline: "Against their earlier turns",
  bias: "Starting point of every turn",
};
const SKIPPED = {
  no_speech: "it held no speech",
  too_short: "it was too short",
  tone: "it was a tone",
  not_speech: "it was not speech",
  faint: "it was faint, like an echo",
};

let explained = null;

export function verdict(turn) {
  if (turn.type === "turn.skipped") return `skipped, as ${SKIPPED[turn.reason] ?? turn.reason}`;
  return `${turn.angry ? "angry" : "calm"}, probability ${turn.probability.toFixed(2)}`;
}

export function drawExplanation(call, turn) {
  setText(byId("turn-title"), turn ? `Turn ${turn.turn}: ${verdict(turn)}` : isLive(call) ? "No turn yet" : "No turns");
  const facts = [
    turn?.prompt && `In answer to ${turn.prompt}.`,
    turn && isScored(turn) && `The level is then ${turn.level.toFixed(2)}. Bars to the right made the turn sound angrier.`,
  ];
  setText(byId("turn-facts"), facts.filter(Boolean).join(" "));
  if (turn === explained) return;
  explained = turn;

  const parts = Object.entries(turn?.contributions ?? {}).sort(([, a], [, b]) => b - a);
  const widest = Math.max(1, ...parts.map(([, value]) => Math.abs(value)));
  const drivers = parts.map(([name, value]) => {
    const driver = fromTemplate("driver");
    driver.classList.add(value > 0 ? "angry" : "calm");
    driver.querySelector(".name").textContent = DRIVERS[name] ?? name;
    driver.querySelector("i").style.width = percent(Math.abs(value) / widest / 2);
    driver.querySelector("b").textContent = `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
    return driver;
  });
  byId("drivers").replaceChildren(...drivers);
}
