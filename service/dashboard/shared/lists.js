// Lists whose elements are kept and patched, so that thousands cost little and focus stays put.

const STEPS = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

/** Give `parent` a child for each item, which has that as its `item`. Returns the children. */
export function fill(parent, items, keyOf, make) {
  const before = new Map([...parent.children].map((child) => [child.key, child]));
  const children = items.map((item) => {
    const key = keyOf(item);
    const child = before.get(key) ?? make();
    before.delete(key);
    return Object.assign(child, { key, item });
  });
  for (const gone of before.values()) {
    if (gone === document.activeElement) parent.focus({ preventScroll: true });
    gone.remove();
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    // An element loses focus when it is moved, so the others move around that one.
    while (child === document.activeElement && next !== child) {
      next = next.nextElementSibling;
      next.previousElementSibling.remove();
    }
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  return children;
}

/** Mark one child, or none, as the chosen one. Tab stops at only one child. */
export function markChosen(children, chosen) {
  const stop = children.find((child) => child === document.activeElement) ?? chosen ?? children[0];
  for (const child of children) {
    const [current, tabIndex] = [child === chosen ? "true" : null, child === stop ? 0 : -1];
    if (child.ariaCurrent !== current) child.ariaCurrent = current;
    if (child.tabIndex !== tabIndex) child.tabIndex = tabIndex;
  }
}

/** Let the arrow keys move focus among the children. `onMove` is given the one that gets it. */
export function followArrows(parent, onMove) {
  parent.addEventListener("keydown", (event) => {
    const children = [...parent.children];
    if (!(event.key in STEPS) || event.altKey || event.metaKey || !children.length) return;
    event.preventDefault();
    const place = children.indexOf(document.activeElement) + STEPS[event.key];
    const child = children[Math.max(0, Math.min(children.length - 1, place))];
    child.focus();
    onMove?.(child);
  });
}
