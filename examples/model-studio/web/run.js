// Runs the model live or on a recording, and steps through the result.

import { drawnState, frameModel, revealMoment } from "./canvas.js";
import { ask, button, byId, fill, guarded, html, panel, prose } from "./dom.js";
import { drawSequence } from "./sequence.js";
import { post } from "./server.js";
import { NO_LAYOUT, announce, failingMoment, inTurn, listen, replace, select, store } from "./store.js";
import { showPosition, showVerdict } from "./stepper.js";

/** @import {Run, Simulation} from "./types.js" */

const POLL = 100;
const [against, fault] = [byId("against", HTMLSelectElement), byId("fault", HTMLSelectElement)];

/** @type {Simulation[]} */
let simulations = [];
/** The text that the run shown was judged by. */
let judged = "";

/** @param {Simulation[]} available */
export function offerSimulations(available) {
  simulations = available;
  const options = available.map(({ name }) => html("option", { value: name }, `simulated ${name}`));
  fill(against, html("option", { value: "" }, "the model's URLs"), ...options);
  offerFaults();
}

function offerFaults() {
  const simulation = simulations.find(({ name }) => name === against.value);
  fill(
    fault,
    html("option", { value: "" }, "none"),
    ...(simulation?.faults ?? []).map((name) => html("option", { value: name }, name)),
  );
  panel("fault-choice").hidden = !simulation;
}

/** @param {number} moment */
export function goTo(moment) {
  if (!store.run) return;
  store.cursor = Math.max(0, Math.min(store.run.moments.length - 1, moment));
  announce("run");
  revealMoment();
}

/**
 * Shows a run at its failure, with the failing state selected, or else at its end.
 * @param {Run} run
 */
function present(run) {
  const isFirst = !store.run;
  store.run = run;
  if (run.failure) select({ kind: "state", name: drawnState(run.failure.state) });
  goTo(run.verdict || run.running ? failingMoment(run) : 1);
  if (!isFirst) return;
  // The messages have just taken room from the drawing.
  frameModel();
  revealMoment();
}

const modelNow = () => inTurn(() => ({ file: store.file, text: (judged = store.draft.text) }));

export async function runOrStop() {
  if (store.run?.running) return post("run/stop", { id: store.run.id });
  const model = await modelNow();
  if (store.problems.length > 0) throw new Error(`The model cannot run yet: ${store.problems[0].message}`);
  /** @type {Run} */
  let run = await post("run/start", { ...model, simulation: against.value || null, fault: fault.value || null });
  byId("trace", HTMLSelectElement).value = "";
  present(run);
  while (run.running) {
    await new Promise((resolve) => setTimeout(resolve, POLL));
    const { id, moments } = run;
    if (store.run?.id !== id) return post("run/stop", { id }).catch(() => {});
    run = await post("run/progress", { id }).catch((error) => {
      store.run = null;
      announce("run");
      throw error;
    });
    // Someone who has stepped back is left there.
    if (!run.running || store.cursor === moments.length - 1) present(run);
    else store.run = run;
  }
  return judgeAgain();
}

/** @param {string} trace */
export async function replay(trace) {
  present(await post("run/open", { ...(await modelNow()), trace }));
}

let isJudging = false;

/** The messages stay while the model is edited, and are judged by each new version of it. */
async function judgeAgain() {
  while (!isJudging && store.run && !store.run.running && judged !== store.draft.text) {
    const { id } = store.run;
    isJudging = true;
    /** @type {Run} */
    const run = await post("run/judge", { ...(await modelNow()), id }).finally(() => (isJudging = false));
    if (store.run?.id !== id) return;
    const { message } = store.run.moments[store.cursor];
    const wasAtEnd = store.run.verdict !== null && store.cursor === failingMoment(store.run);
    const same = run.moments.findLastIndex((moment) => message !== null && moment.message === message);
    Object.assign(store, {
      run,
      cursor:
        wasAtEnd && run.verdict && (store.selection?.kind !== "transition" || message === null)
          ? failingMoment(run)
          : Math.max(0, same),
    });
    announce("run");
  }
}

export async function makeModel() {
  const warning = html(
    "p",
    {},
    "A model that follows these messages takes the place of the present one. Ctrl+Z brings it back.",
  );
  if (store.model?.arrows.length && (await ask("Replace the model?", [warning], ["Replace", "Cancel"])) !== "Replace")
    return;
  /** @type {{text: string}} */
  const { text } = await post("run/model", { ...(await modelNow()), id: store.run?.id });
  await replace({ text, layout: NO_LAYOUT });
}

/** @param {string} format */
export async function exportRun(format) {
  /** @type {{name: string, text: string}} */
  const { name, text } = await post("run/export", { id: store.run?.id, format });
  const href = URL.createObjectURL(new Blob([text]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function show() {
  const { run, cursor } = store;
  fill(button("run"), run?.running ? "Stop" : "Run");
  button("to-model").disabled = !run?.messages.length || run.running;
  for (const one of panel("exports").querySelectorAll("button")) one.disabled = !run?.verdict;
  showPosition(cursor, run?.moments.length ?? 0);
  if (!run) {
    showVerdict(null);
    fill(panel("sequence"), html("p", {}, "Run the model, or open a recorded run, to see its messages here."));
    return;
  }
  const proxies = run.running ? run.proxies.map((line) => html("pre", {}, line)) : [];
  showVerdict(run.verdict ?? (run.running ? "running" : "not judged"), ...prose(run.summary), ...proxies);
  drawSequence(run, goTo);
}

against.addEventListener("change", offerFaults);
listen(["run"], show);
listen(["opened"], () => announce("run"));
listen(["model"], guarded(judgeAgain));
