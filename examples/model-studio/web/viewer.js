// Shows a model of fieldtest-mbt, steps through it, and draws a saved run on it.

import { byId, fill, guarded, html, mark, panel, prose, svg } from "./dom.js";
import { action, heading } from "./fields.js";
import { post } from "./server.js";
import { showText } from "./source.js";
import { showPosition, showVerdict } from "./stepper.js";
import { frame, reveal, world } from "./viewport.js";

/** @import {Figure, Marks, Spot, Stop, Verdict} from "./types.js" */
/** @typedef {{verdict: Verdict, message: string, covered: ?Marks, stops: Stop[]}} Saved */

/** Figures stand side by side up to this width. */
const ROW = 1500;
const GAP = 36;
/** How many steps are listed on either side of the present one. */
const AROUND = 100;

export const viewer = {
  file: "",
  /** @type {Figure[]} */
  figures: [],
  /** @type {SVGSVGElement[]} */
  pictures: [],
  /** @type {Stop[]} */
  stops: [],
  /** @type {number[]} The move chosen at each stop, unless the stops are a saved run's. */
  choices: [],
  /** @type {?Saved} */
  saved: null,
  cursor: 0,
};

/**
 * @param {string} file
 * @param {{text: string, figures: Figure[]}} model
 */
export async function view(file, { text, figures }) {
  const parser = new DOMParser();
  const pictures = figures.flatMap(
    (figure) => parser.parseFromString(figure.svg, "image/svg+xml").querySelector("svg") ?? [],
  );
  let [x, y, tallest] = [0, 0, 0];
  const placed = pictures.map((picture, index) => {
    const { width, height } = picture.viewBox.baseVal;
    if (x > 0 && x + width > ROW) [x, y, tallest] = [0, y + tallest + 2 * GAP, 0];
    Object.entries({ width, height }).forEach(([name, size]) => picture.setAttribute(name, `${size}`));
    picture.removeAttribute("style");
    const caption = figures.length > 1 && svg("text", { class: "caption", x: 8, y: -4 }, figures[index].title);
    const group = svg("g", { transform: `translate(${x} ${y})` }, caption, picture);
    [x, tallest] = [x + width + GAP, Math.max(tallest, height)];
    return group;
  });
  Object.assign(viewer, { file, figures, pictures, stops: [] });
  fill(world, ...placed);
  for (const id of ["hint", "problems", "inspector"]) fill(panel(id));
  showText(text, true);
  frame();
  await explore([]);
}

/** @param {number[]} choices */
async function explore(choices) {
  /** @type {Stop[]} */
  const stops = await post("walk", { file: viewer.file, choices });
  Object.assign(viewer, { stops, choices, saved: null });
  byId("trace", HTMLSelectElement).value = "";
  goTo(stops.length - 1);
}

/** @param {number} move */
const take = (move) => explore([...viewer.choices.slice(0, viewer.cursor), move]);

/** @param {string} run */
export async function replay(run) {
  /** @type {Saved} */
  const saved = await post("walk", { file: viewer.file, run });
  Object.assign(viewer, { saved, stops: saved.stops });
  goTo(saved.stops.length - 1);
}

/**
 * A test of whether marks hold an element of a picture. Edges between the same two nodes share one line.
 * @param {Marks[]} marks
 * @returns {(figure: number, element: SVGElement) => boolean}
 */
function holding(marks) {
  /** @param {Spot} spot */
  const lineOf = ([figure, edge]) => `${figure} line ${viewer.figures[figure].edges[edge]}`;
  const keys = new Set(
    marks.flatMap(({ nodes, edges }) => [
      ...nodes.map((spot) => `node ${spot}`),
      ...edges.flatMap((spot) => [`edge ${spot}`, lineOf(spot)]),
    ]),
  );
  return (figure, element) => {
    const { node, edge } = element.dataset;
    if (node !== undefined) return keys.has(`node ${figure},${node}`);
    return keys.has(element.querySelector(".wire") ? lineOf([figure, Number(edge)]) : `edge ${figure},${edge}`);
  };
}

function decorate() {
  const { stops, cursor, saved, pictures } = viewer;
  const [stop, fails] = [stops[cursor], saved?.verdict === "fail"];
  const atFailure = fails && cursor === stops.length - 1;
  const isHere = holding([{ nodes: stop.nodes, edges: atFailure ? [] : stop.taken.edges }]);
  const isPath = holding(stops.slice(0, fails ? undefined : cursor + 1).map(({ taken }) => taken));
  const isCovered = holding(saved?.covered ? [saved.covered] : []);
  const moves = saved ? [] : stop.moves.map(({ marks }) => holding([marks]));
  pictures.forEach((picture, figure) => {
    for (const element of picture.querySelectorAll("g")) {
      if (element.dataset.node === undefined && element.dataset.edge === undefined) continue;
      const [here, path, move] = [
        isHere(figure, element),
        isPath(figure, element),
        moves.findIndex((holds) => holds(figure, element)),
      ];
      const tone = here
        ? "focus"
        : move >= 0
          ? "open"
          : path && fails
            ? "bad"
            : path || isCovered(figure, element)
              ? "good"
              : "muted";
      const isDimmed = tone === "muted" && saved !== null;
      mark(element, {
        focus: here,
        open: tone === "open",
        bad: tone === "bad",
        good: tone === "good",
        muted: isDimmed,
      });
      element.onclick = move < 0 ? null : guarded(() => take(move));
    }
  });
  reveal(...[...world.querySelectorAll(".focus[data-node]")].reverse());
}

function describe() {
  const { stops, cursor, saved } = viewer;
  const { state, moves, left_out: more } = stops[cursor];
  const hadFocus = panel("inspector").contains(document.activeElement);
  const choices = moves.map(({ label, note }, move) =>
    html("button", { disabled: saved !== null, click: () => take(move) }, label, note && html("small", {}, note)),
  );
  fill(
    panel("inspector"),
    heading(
      cursor === 0 ? "At the start" : `After ${stops[cursor].label}`,
      action(saved ? "Explore freely" : "Start again", () => explore([])),
    ),
    html("pre", { id: "whereabouts" }, state.join("\n")),
    html("h3", {}, choices.length === 0 ? "Nothing can happen here" : saved ? "What the model allows" : "Take a step"),
    html("div", { class: "choices" }, ...choices),
    more > 0 && html("p", { class: "faint" }, `and ${more} more`),
  );
  if (hadFocus) choices[0]?.focus();
}

/** @param {number} moment */
export function goTo(moment) {
  const { stops, saved } = viewer;
  const cursor = (viewer.cursor = Math.max(0, Math.min(stops.length - 1, moment)));
  const first = Math.max(0, cursor - AROUND);
  const steps = stops.slice(first, cursor + AROUND).map(({ label }, offset) => {
    const index = first + offset;
    const style = [
      index === cursor && "current",
      index > cursor && "ahead",
      index === stops.length - 1 && saved?.verdict,
    ];
    return html(
      "button",
      { class: style.filter(Boolean).join(" "), click: () => goTo(index) },
      index === 0 ? "start" : label,
    );
  });
  const invitation = html("p", {}, "Take a step on the drawing or from the list, or open a saved run.");
  fill(panel("sequence"), stops.length > 1 ? html("div", { class: "steps" }, ...steps) : invitation);
  steps[cursor - first].scrollIntoView({ block: "nearest" });
  const key = saved
    ? [
        ["--now", "here"],
        ...(saved.verdict === "fail" ? [["--bad", "counterexample"]] : []),
        ["--good", "covered"],
        ["--line", "not covered"],
      ]
    : [
        ["--now", "here"],
        ["--accent", "can be taken"],
        ["--good", "taken"],
      ];
  fill(panel("legend"), ...key.map(([colour, words]) => html("span", { style: `--tone: var(${colour})` }, words)));
  showPosition(cursor, stops.length);
  showVerdict(saved?.verdict ?? null, ...prose(saved?.message ?? ""));
  describe();
  decorate();
}
