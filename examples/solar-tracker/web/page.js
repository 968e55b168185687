// Shows the program's state and sends it commands. All checking happens in the program.

/**
 * @typedef {[azimuth: number, elevation: number]} Bearing
 * @typedef {[part: number, whole: number]} Share
 * @typedef {{hour: number, sun: Bearing, panel: Bearing}} Moment
 * @typedef {{moments: Moment[], chart: string, summary: string}} Day
 * @typedef {object} State
 * @property {string} device
 * @property {string | null} fault
 * @property {{name: string, class: string}[]} faults
 * @property {number[] | null} values
 * @property {Bearing} panel
 * @property {[across: number, up: number]} steps
 * @property {[across: number, up: number, closed: number] | null} move
 * @property {number} injections
 * @property {number} unanswered
 * @property {string | null} failure
 * @property {{name: string, class: string, held: number, broken: number}[]} checks
 * @property {{class: string, regions: Share, faults: Share}[]} coverage
 * @property {[frame: string, answer: string | null][]} log
 * @property {Day | null} [day]
 */

const RANDOM_PAUSE_MS = 80;
const DAY_MS = 4000;

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
const part = (id) => byId(id, Element);
const sliders = ["lt", "rt", "ld", "rd"].map((id) => byId(id, HTMLInputElement));
const frame = byId("frame", HTMLInputElement);
const fault = byId("fault", HTMLSelectElement);
const random = byId("random", HTMLButtonElement);

/** Requests go one after another, so that no older state is shown over a newer one. @type {Promise<unknown>} */
let queue = Promise.resolve();
/** Counts what the user has started. Random mode and a day's replay stop when it moves on. */
let activity = 0;

/**
 * @param {string} tag
 * @param {(string | Node)[]} children
 * @param {string} [className]
 */
function make(tag, children, className = "") {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/**
 * @param {(string | Node)[][]} cells
 * @param {string} [className]
 */
const row = (cells, className) => make("tr", cells.map((cell) => make("td", cell)), className);

/** @param {Share} share */
const bar = ([value, max]) => [`${value} of ${max}`, Object.assign(document.createElement("progress"), { max, value })];

/** @param {number} steps */
const signed = (steps) => (steps > 0 ? `+${steps}` : `${steps}`);

/**
 * A bearing in the drawing of the sky. One that lies behind the viewer stays at the edge.
 * @param {Bearing} bearing
 */
function point([azimuth, elevation]) {
  const turned = (((azimuth % 360) + 540) % 360) - 180;
  return `${Math.max(-128, Math.min(128, turned))},${-Math.max(-10, Math.min(92, elevation))}`;
}

/**
 * @param {string} id
 * @param {Bearing} bearing
 */
const place = (id, bearing) => part(id).setAttribute("transform", `translate(${point(bearing)})`);

function showSliders() {
  for (const slider of sliders) {
    slider.previousElementSibling?.replaceChildren(slider.value);
    slider.parentElement?.style.setProperty("--light", String(slider.valueAsNumber / Number(slider.max)));
  }
}

function copySliders() {
  showSliders();
  frame.value = sliders.map((slider) => slider.value).join(".");
}

/** @param {State} state */
function verdictOf({ failure, injections, unanswered }) {
  if (failure) return ["bad", `FAIL: ${failure}`];
  if (unanswered > 0) return ["", "INCONCLUSIVE: the board publishes, but does not answer frames."];
  if (injections === 0) return ["", "Move a slider, send a frame, or start random mode."];
  return ["good", `No check broken in ${injections} ${injections === 1 ? "frame" : "frames"}.`];
}

/** @param {State} state */
function show(state) {
  const [tone, verdict] = verdictOf(state);
  Object.assign(part("verdict"), { className: tone, textContent: verdict });
  part("device").textContent = `Injecting into ${state.device}`;
  part("fault-choice").toggleAttribute("hidden", state.faults.length === 0);
  if (fault.length === 1) {
    for (const label of new Set(state.faults.map((each) => each.class))) {
      const options = state.faults.filter((each) => each.class === label).map(({ name }) => new Option(name, name));
      fault.append(Object.assign(make("optgroup", options), { label }));
    }
    fault.value = state.fault ?? "";
  }

  place("panel", state.panel);
  part("position").textContent = `Position: ${signed(state.steps[0])} across, ${signed(state.steps[1])} up`;
  const closed = state.move?.[2] ? `; the ${state.move[2] > 0 ? "upper" : "lower"} switch was closed` : "";
  part("move").textContent = state.move
    ? `Last move: ${signed(state.move[0])} across, ${signed(state.move[1])} up${closed}`
    : "No move reported";

  part("log").replaceChildren(...state.log.map(([sent, answer]) => row([[sent], [answer ?? "none"]])));
  part("checks").replaceChildren(
    ...state.checks.map(({ name, class: kind, held, broken }) =>
      row([[name, " ", make("small", [kind])], [`${held}`], [`${broken}`]], broken ? "bad" : held ? "good" : ""),
    ),
  );
  part("coverage").replaceChildren(
    ...state.coverage.map((each) => row([[each.class], bar(each.regions), bar(each.faults)])),
  );
}

/**
 * Sends a command, or with none asks for the state, and shows the outcome.
 * @param {object} [command]
 * @returns {Promise<State | null>} null after an error
 */
function ask(command) {
  const outcome = queue.then(async () => {
    try {
      const response = await (command ? fetch("command", { method: "POST", body: JSON.stringify(command) }) : fetch("state"));
      const state = await response.json();
      if (!response.ok) throw new Error(state.error);
      part("error").toggleAttribute("hidden", true);
      show(state);
      return state;
    } catch (error) {
      const message = error instanceof TypeError ? "solar-tracker is no longer running" : String(error);
      Object.assign(part("error"), { hidden: false, textContent: message });
      return null;
    }
  });
  queue = outcome;
  return outcome;
}

/** Stops whatever is running, and returns a function that tells whether nothing has been started since. */
function begin() {
  const own = ++activity;
  random.ariaPressed = "false";
  part("sun").setAttribute("visibility", "hidden");
  return () => activity === own;
}

async function toggleRandom() {
  const wasOn = random.ariaPressed === "true";
  const isCurrent = begin();
  if (wasOn) return;
  random.ariaPressed = "true";
  while (isCurrent()) {
    const state = await ask({ do: "random" });
    if (!isCurrent()) return;
    state?.values?.forEach((value, at) => (sliders[at].valueAsNumber = value));
    showSliders();
    frame.value = state?.log[0]?.[0] ?? frame.value;
    if (!state || state.failure) begin();
    await new Promise((resume) => setTimeout(resume, RANDOM_PAUSE_MS));
  }
}

/** @param {Moment[]} moments */
function showPaths(moments) {
  part("sun-path").setAttribute("points", moments.map((moment) => point(moment.sun)).join(" "));
  part("panel-path").setAttribute("points", moments.map((moment) => point(moment.panel)).join(" "));
}

async function replayDay() {
  const isCurrent = begin();
  part("day-summary").textContent = "injecting…";
  const state = await ask({ do: "day" });
  part("day-summary").textContent = state?.day?.summary ?? "";
  if (!state?.day) return;
  const { moments, chart } = state.day;
  part("chart").replaceChildren(new DOMParser().parseFromString(chart, "image/svg+xml").documentElement);

  const started = performance.now();
  part("sun").setAttribute("visibility", "visible");
  for (let shown = 0; isCurrent() && shown < moments.length; ) {
    shown = Math.min(moments.length, 1 + Math.floor((moments.length * (performance.now() - started)) / DAY_MS));
    showPaths(moments.slice(0, shown));
    place("sun", moments[shown - 1].sun);
    place("panel", moments[shown - 1].panel);
    await new Promise(requestAnimationFrame);
  }
}

function send() {
  begin();
  ask({ do: "inject", frame: frame.value });
}

function reset() {
  begin();
  showPaths([]);
  part("chart").replaceChildren();
  part("day-summary").replaceChildren();
  ask({ do: "reset", fault: fault.value || null });
}

part("sliders").addEventListener("input", () => {
  begin();
  copySliders();
});
part("sliders").addEventListener("change", send);
part("by-hand").addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = frame.value.split(".");
  if (fields.length === sliders.length) sliders.forEach((slider, at) => (slider.value = fields[at]));
  showSliders();
  send();
});
random.addEventListener("click", toggleRandom);
fault.addEventListener("change", reset);
part("reset").addEventListener("click", reset);
part("day").addEventListener("click", replayDay);
copySliders();
ask();
