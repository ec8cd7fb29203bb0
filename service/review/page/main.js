// Decides what the page shows: how to start, the rater's name, the turns, or the results.

import { followFooter } from "../shared/footer.js";
import { askForKey } from "../shared/key-dialog.js";
import { byId, setText } from "../shared/page.js";
import { getJson } from "../shared/service.js";
import { Labelling } from "./labelling.js";
import { showResults } from "./results.js";

const RATER = "angerline-rater";
const PROBE = "v1/review/key";
const SECTIONS = ["loading", "nothing", "sign-in", "labelling", "results"];
const LOOK_AGAIN_MS = 5000;
const RESULTS_MS = 15_000;

const labelling = new Labelling(report);
let showing = "loading";
let retry = refresh;
let latest = 0;
let timer;

function show(section) {
  const changed = section !== showing;
  showing = section;
  for (const id of SECTIONS) byId(id).hidden = id !== section;
  if (!changed) return;
  if (section === "labelling") labelling.start(sessionStorage.getItem(RATER));
  else labelling.stop();
  if (section === "sign-in") byId("name").focus();
}

/** Says what is wrong and offers `again`, or with no error, takes the notice away. */
function report(error, again) {
  retry = error?.needsKey ? async () => (await enterKey()) && again() : again;
  byId("trouble").hidden = !error;
  setText(byId("problem"), error?.status === 401 ? "Listening and labelling need a review key." : (error?.message ?? ""));
  setText(byId("retry"), error?.needsKey ? "Enter a key" : "Try again");
}

const enterKey = () => askForKey("Listening and labelling need one of the service's --review-keys.", PROBE);

async function refresh() {
  const [mine, wantsResults] = [++latest, location.hash === "#results"];
  clearTimeout(timer);
  byId("to-results").setAttribute("aria-current", wantsResults && "page");
  byId("to-labelling").setAttribute("aria-current", !wantsResults && "page");
  if (wantsResults && showing === "labelling") show("loading");
  try {
    const audio = await getJson("v1/review/audio");
    // How to start is no secret, so it needs no review key.
    const summary = audio.turns && (await getJson(wantsResults ? "v1/review/summary" : PROBE));
    if (mine !== latest) return;
    report(null);
    if (summary) showResults(summary);
    if (!audio.turns) showHowToStart(audio);
    else if (wantsResults) show("results");
    else show(sessionStorage.getItem(RATER) ? "labelling" : "sign-in");
    if (!audio.turns || wantsResults) timer = setTimeout(refresh, summary ? RESULTS_MS : LOOK_AGAIN_MS);
  } catch (error) {
    if (mine !== latest) return;
    const isFirst = showing === "loading";
    show(null); // figures that may be out of date are not left standing
    report(error, refresh);
    if (!error.needsKey) timer = setTimeout(refresh, LOOK_AGAIN_MS);
    else if (isFirst) retry();
  }
}

function showHowToStart({ keeping, keep_days }) {
  byId("waiting-for-calls").hidden = !keeping;
  byId("how-to-start").hidden = keeping;
  byId("no-history").hidden = keep_days > 0;
  show("nothing");
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  // A shared computer must not label under the last person's name, so only this tab signs in.
  sessionStorage.setItem(RATER, byId("name").value.trim());
  show("labelling");
};
byId("change-rater").onclick = () => {
  sessionStorage.removeItem(RATER);
  show("sign-in");
  byId("name").select();
};
byId("retry").onclick = () => retry();
byId("change-key").onclick = async () => {
  if (!(await enterKey())) return;
  show("loading");
  refresh();
};
addEventListener("hashchange", refresh);
refresh();
followFooter();
