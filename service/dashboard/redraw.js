// The page is drawn from its state, at once when the address changes and otherwise in batches.

const DRAW_MS = 150;

let wanted = true;
let pointerIsDown = false;

/** Call this after changing anything that the page shows. */
export function redraw() {
  wanted = true;
}

export function keepDrawing(draw) {
  setInterval(() => {
    if (!wanted || pointerIsDown) return;
    wanted = false;
    draw();
  }, DRAW_MS);
  window.addEventListener("hashchange", draw);
  draw();
}

// Nothing may move between a press and its release, or the click would be lost.
window.onpointerdown = ({ button, target }) => (pointerIsDown = button === 0 && !target.closest("select, input, audio"));
window.onpointerup = window.onpointercancel = window.onblur = () => (pointerIsDown = false);

// The second half of a double click must not press what the first half brought under the pointer.
let firstPressed = null;
window.addEventListener(
  "click",
  (event) => {
    const pressed = event.target.closest("a, button");
    if (event.detail === 1) firstPressed = pressed;
    if (event.detail < 2 || pressed === firstPressed) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
