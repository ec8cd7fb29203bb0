// One rater's work. The next turns are fetched ahead and answers are sent behind, so nobody waits.

import { byId, counted, number, setText } from "../shared/page.js";
import { getJson, request } from "../shared/service.js";
import { play, silence } from "./player.js";

const LEAST_HEARD_MS = 300; // so that a double click cannot label the next turn unheard
const RETRY_MS = 3000;
const RENEW_MS = 30_000; // well within the two minutes for which the service holds a rater's turns
const GOAL = 100;

const answers = [...byId("answers").children];

export class Labelling {
  #report;
  #rater = null; // null while the view is not shown
  #ahead = []; // the turn that is playing, then the next ones: { id, audio }
  #behind = []; // for undo: { id, label }
  #unsent = []; // { id, rater, label }, where a label of null takes one back
  #counts = null; // as the service last gave them, with our changes since
  #version = 0; // of our own changes, so that a reply from before one is not believed
  #playing = null;
  #heardFrom = Infinity;
  #lastName = null;
  #syncing = false;
  #failed = false;
  #timer;

  constructor(report) {
    this.#report = report;
    for (const button of answers) button.onclick = () => this.#answer(button.value);
    byId("replay").onclick = () => this.#play();
    byId("undo").onclick = () => this.#undo();
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("beforeunload", (event) => this.#unsent.length && event.preventDefault());
  }

  start(rater) {
    if (rater !== this.#lastName) [this.#ahead, this.#behind, this.#counts] = [[], [], null];
    this.#rater = this.#lastName = rater;
    this.#version++;
    setText(byId("change-rater"), `Not ${rater}?`);
    setText(byId("last"), "");
    byId("labelling").focus({ preventScroll: true });
    this.#draw();
    this.#sync();
  }

  /** Answers that are still unsent go on being sent. */
  stop() {
    this.#rater = this.#playing = null;
    this.#version++;
    silence();
  }

  #press(event) {
    if (!this.#rater || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open]")) return;
    // By its place too, since on some keyboards the top row gives digits only with Shift.
    const digit = /^(?:Digit|Numpad)?([1-6])$/;
    const [, place] = event.key.match(digit) ?? event.code.match(digit) ?? [];
    const key = event.key.toLowerCase();
    if (place) this.#answer(answers[place - 1].value);
    else if (key === "u" || key === "backspace") this.#undo();
    // Space would otherwise press the answer that was last clicked.
    else if (key === "r" || (key === " " && !event.target.closest("button:not(#answers *)"))) this.#play();
    else return;
    event.preventDefault();
  }

  #answer(label) {
    if (this.#failed || performance.now() < this.#heardFrom + LEAST_HEARD_MS) return;
    const turn = this.#ahead.shift();
    this.#behind.push({ id: turn.id, label });
    setText(byId("last"), `Your last answer: ${label}`);
    this.#change(turn.id, label, 1);
  }

  #undo() {
    if (this.#failed || !this.#behind.length) return;
    const { id, label } = this.#behind.pop();
    this.#ahead.unshift({ id });
    setText(byId("last"), `Took back: ${label}`);
    this.#change(id, null, -1);
  }

  #change(id, label, step) {
    this.#unsent.push({ id, rater: this.#rater, label });
    this.#counts.done += step;
    this.#counts.left -= step;
    this.#version++;
    this.#draw();
    this.#sync();
  }

  /** Sends answers in order, then asks what comes next. One runs at a time. */
  async #sync() {
    if (this.#syncing) return;
    this.#syncing = true;
    clearTimeout(this.#timer);
    try {
      let version;
      do {
        version = this.#version;
        while (this.#unsent.length) await this.#sendOne();
        if (this.#rater) await this.#fetchAhead(version);
      } while (version !== this.#version);
      if (this.#failed) this.#report(null);
      this.#failed = false;
    } catch (error) {
      this.#failed = true;
      const unsaved = this.#unsent.length ? ` ${counted(this.#unsent.length, "answer")} will be saved once this is over, if you keep the page open.` : "";
      this.#report({ ...error, message: error.message + unsaved }, () => this.#sync());
    }
    this.#syncing = false;
    if (this.#rater) this.#draw();
    if (this.#rater || this.#unsent.length) {
      this.#timer = setTimeout(() => this.#sync(), this.#failed || !this.#ahead.length ? RETRY_MS : RENEW_MS);
    }
  }

  async #sendOne() {
    const { id, rater, label } = this.#unsent[0];
    try {
      await request(`v1/review/turns/${id}/label`, { method: "PUT", json: { rater, label } });
    } catch (error) {
      if (error.status !== 404) throw error;
      this.#drop(id);
    }
    this.#unsent.shift();
  }

  async #fetchAhead(version) {
    const { turns, done, left } = await getJson("v1/review/next", { json: { rater: this.#rater } });
    if (version !== this.#version) return;
    this.#counts = { done, left, noneFree: !turns.length };
    // The turn that is playing stays first, or an answer could land on another.
    const ids = new Set([...this.#ahead.slice(0, 1).map(({ id }) => id), ...turns]);
    this.#ahead = [...ids].map((id) => this.#ahead.find((turn) => turn.id === id) ?? { id });
    this.#draw();
    // If the service no longer lists it, it may have been erased, which asking for it again shows.
    const toLoad = this.#ahead.filter(({ id, audio }) => !audio || !turns.includes(id));
    await Promise.all(toLoad.map((turn) => this.#load(turn)));
  }

  async #load(turn) {
    try {
      turn.audio = await request(`v1/review/turns/${turn.id}/audio`);
    } catch (error) {
      if (error.status !== 404) throw error;
      this.#drop(turn.id);
    }
    if (this.#rater) this.#draw();
  }

  #drop(id) {
    this.#ahead = this.#ahead.filter((turn) => turn.id !== id);
    this.#behind = this.#behind.filter((turn) => turn.id !== id);
    this.#version++;
    setText(byId("last"), "A turn was left out, since its call has been erased or has expired.");
  }

  async #play() {
    const [turn] = this.#ahead;
    if (!turn?.audio) return;
    const began = await play(turn.audio);
    if (!began || turn !== this.#playing) return;
    this.#heardFrom = Math.min(this.#heardFrom, performance.now());
    setTimeout(() => this.#drawButtons(), LEAST_HEARD_MS + 10);
  }

  #draw() {
    const [turn] = this.#ahead;
    const due = turn?.audio ? turn : null;
    if (due !== this.#playing || !due) {
      [this.#playing, this.#heardFrom] = [due, Infinity];
      if (due) this.#play();
      else silence();
    }
    const { done = 0, left = 1, noneFree = false } = this.#counts ?? {};
    const isOver = !turn && (left <= 0 || noneFree) && !this.#failed;
    const goal = Math.min(done + Math.max(left, 0), GOAL * (Math.floor(done / GOAL) + 1));
    setText(byId("count"), this.#counts ? `You have labelled ${counted(done, "turn")}. ${number(Math.max(left, 0))} left.` : "");
    Object.assign(byId("progress"), { max: goal || 1, value: done });
    setText(byId("question"), isOver ? "That is all for now" : "How angry does the caller sound?");
    setText(byId("finished"), `${left > 0 ? "The turns that are left are with your colleagues." : "No turn is waiting for you."} Another starts here as soon as there is one.`);
    byId("turn").hidden = byId("replay").hidden = isOver;
    byId("finished").hidden = !isOver;
    this.#drawButtons();
  }

  /** They are never `disabled`, which would take the keyboard's focus away. */
  #drawButtons() {
    const canAnswer = !this.#failed && performance.now() >= this.#heardFrom + LEAST_HEARD_MS;
    for (const button of answers) button.setAttribute("aria-disabled", !canAnswer);
    byId("undo").setAttribute("aria-disabled", this.#failed || !this.#behind.length);
  }
}
