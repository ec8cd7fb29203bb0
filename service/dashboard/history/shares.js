// How the trend and the prompts both show a share of angry turns with its interval.

export const asPercentage = (share) => `${(100 * share).toFixed(1)}%`;

export const intervalOf = (row) => `${(100 * row.share_low).toFixed(1)}–${asPercentage(row.share_high)}`;

/** A round number to end a scale at. */
export function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 5, 6, 8, 10].find((times) => times * unit >= value);
}

/** The end of a scale for these rows. The wide interval of a few turns may run off it. */
export const topShare = (rows) => Math.min(1, roundUp(Math.max(0.02, ...rows.map((row) => 1.25 * row.share_angry))));

/** Place the `.share` and the `.interval` inside `parent`. */
export function placeShare(parent, row, top) {
  for (const mark of parent.querySelectorAll(".share, .interval")) mark.hidden = !row.turns;
  for (const end of ["low", "angry", "high"]) parent.style.setProperty(`--${end}-at`, Math.min(1, row[`share_${end}`] / top));
}
