// The prompts, with the one that angers callers most first.

import { address, linkTo } from "../address.js";
import { fill } from "../shared/lists.js";
import { byId, fromTemplate, number, setText } from "../shared/page.js";
import { WHOLE_LIST } from "./filters.js";
import { asPercentage, intervalOf, placeShare, topShare } from "./shares.js";

const RANKING = "Ranked by the low end of each 95% interval, so that a few turns cannot top the list. Choose a prompt to see its calls.";
const UNNAMED = "No call has named its prompts. Have your dialogue manager send each one to POST /v1/calls/{id}/context, and they are ranked here.";

let drawn = {};

export function drawPrompts(report) {
  if (drawn.report === report && drawn.address === address) return;
  drawn = { report, address };
  const prompts = [...report.prompts, report.without_prompt].filter(Boolean);
  const ranked = prompts.filter(({ rank }) => rank);
  const top = topShare(ranked.length ? ranked : prompts);
  setText(byId("prompts-note"), report.prompts.length ? RANKING : UNNAMED);
  for (const row of fill(byId("prompts"), prompts, ({ prompt }) => prompt, () => fromTemplate("prompt"))) patch(row, row.item, top);
}

function patch(row, item, top) {
  const { prompt, rank, turns } = item;
  const [[place, name], , [share, interval], [turnCount]] = [...row.cells].map((cell) => cell.children);
  setText(place, String(rank ?? ""));
  setText(name, prompt ?? "No prompt named");
  setText(share, turns ? asPercentage(item.share_angry) : "–");
  setText(interval, turns ? intervalOf(item) : "");
  setText(turnCount, number(turns));
  setText(row.cells[4], number(item.escalations));
  setText(row.cells[5], number(item.calls_ended));
  placeShare(row, item, top);
  row.classList.toggle("unranked", !rank);
  row.ariaCurrent = prompt === address.prompt ? "true" : null;
  if (prompt === null) return;
  row.title = rank ? "" : "Too few turns to rank";
  name.href = linkTo({ ...WHOLE_LIST, prompt, angry: item.turns_angry ? "true" : null });
  Object.assign(turnCount, { href: linkTo({ ...WHOLE_LIST, prompt }), title: "All calls that reached this prompt" });
}
