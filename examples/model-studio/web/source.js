// The model's text. A transparent text area lies over a coloured copy of the lines in view.

import { byId, fill, guarded, html, panel } from "./dom.js";
import { selectedPart } from "./inspector.js";
import { failureShown, isWithin, listen, select, store, type } from "./store.js";

/** @import {Selection} from "./types.js" */

const [LINE, PADDING] = [18, 6];
const TOKENS = /("(?:[^"\\]|\\.)*"|'[^']*'|#.*|^\s*\[\[?[\w."-]+\]\]?)/;
const area = byId("text", HTMLTextAreaElement);

/** @type {string[]} */
let lines = [];
/** @type {Set<number>} */
let selected = new Set();
/** @type {Set<number | null | undefined>} */
let wrong = new Set();

/** @param {string} line */
function colour(line) {
  if (area.readOnly) return [line];
  /** @param {string} token */
  const styleOf = (token) => (token.startsWith("#") ? "comment" : /^["']/.test(token) ? "string" : "section");
  return line.split(TOKENS).map((piece, index) => (index % 2 ? html("span", { class: styleOf(piece) }, piece) : piece));
}

function paint() {
  const first = Math.max(0, Math.floor(area.scrollTop / LINE) - 1);
  const rows = lines.slice(first, first + area.clientHeight / LINE + 3).map((line, offset) => {
    const number = first + offset + 1;
    const style = `top: ${PADDING + (number - 1) * LINE - area.scrollTop}px; --scrolled: ${-area.scrollLeft}px`;
    const tone = wrong.has(number) ? "wrong" : selected.has(number) && "selected";
    return html("div", { "data-line": number, class: tone, style }, html("span", {}, ...colour(line)));
  });
  fill(panel("backdrop"), ...rows);
}

/**
 * @param {string} text
 * @param {boolean} readOnly
 */
export function showText(text, readOnly) {
  const { scrollTop } = area;
  if (area.value !== text) Object.assign(area, { value: text, scrollTop });
  area.readOnly = readOnly;
  lines = text.split("\n");
  if (readOnly) [selected, wrong] = [new Set(), new Set()];
  paint();
}

/** The lines that the selection is written on. */
function selectedLines() {
  const { model, selection } = store;
  const [places, part] = [Object.entries(model?.lines ?? {}), selectedPart()];
  if (selection?.kind === "state") {
    const ends = model?.definition.transitions.flatMap((transition, index) =>
      /** @type {const} */ (["from", "to"])
        .filter((end) => transition[end] === selection.name)
        .map((end) => `transitions/${index}/${end}`),
    );
    return ends?.map((end) => model?.lines[end] ?? 0) ?? [];
  }
  const own = places.filter(([path]) => part && isWithin(path, part)).map(([, line]) => line);
  return own.length
    ? [...lines.keys()]
        .filter((line) => line >= Math.min(...own) - 1 && line < Math.max(...own))
        .map((line) => line + 1)
    : [];
}

/** @param {number} line */
function scrollTo(line) {
  const top = (line - 1) * LINE;
  if (top < area.scrollTop || top + 5 * LINE > area.scrollTop + area.clientHeight) area.scrollTop = top - 2 * LINE;
}

function highlight() {
  const { model, problems, stale } = store;
  const broken =
    failureShown()?.checks.flatMap(({ holds, part }) => (holds || !part ? [] : (model?.lines[part] ?? []))) ?? [];
  selected = new Set(stale ? [] : selectedLines());
  wrong = new Set([...problems.map(({ line }) => line), ...broken]);
  const [first] = store.selection?.kind === "transition" ? selected : [...broken, ...selected];
  if (first && document.activeElement !== area) scrollTo(first);
  paint();
}

/**
 * @param {?string | undefined} part
 * @returns {Selection}
 */
function selectionOf(part) {
  const index = part?.match(/^transitions\/(\d+)/)?.[1];
  if (index) return { kind: "transition", index: Number(index) };
  const name = store.model?.components.find(([own]) => isWithin(part ?? null, `components/${own}`))?.[0];
  return name === undefined ? null : { kind: "component", name };
}

/** Selects whatever is written where the caret is. */
function followCaret() {
  if (area.readOnly || store.stale || document.activeElement !== area) return;
  const line = area.value.slice(0, area.selectionStart).split("\n").length;
  const above = Object.entries(store.model?.lines ?? {}).filter(([, own]) => own <= line);
  select(selectionOf(above.sort((one, other) => one[1] - other[1]).at(-1)?.[0]));
}

/** @param {number} line */
function goTo(line) {
  const offset = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0);
  area.setSelectionRange(offset, offset);
  area.focus();
  scrollTo(line);
  followCaret();
}

function listProblems() {
  const items = store.problems.map(({ line, message }) =>
    html("button", { click: () => goTo(line ?? 1) }, line !== null && html("b", {}, `Line ${line}: `), message),
  );
  const { states = [], arrows = [] } = store.model ?? {};
  const sound = html(
    "p",
    { class: "faint" },
    `No problems in ${states.length} states and ${arrows.length} transitions.`,
  );
  fill(panel("problems"), ...(items.length ? items : [sound]));
}

area.addEventListener(
  "input",
  guarded(() => {
    showText(area.value, false);
    return type(area.value, area);
  }),
);
area.addEventListener("scroll", paint);
area.addEventListener("keyup", followCaret);
area.addEventListener("click", followCaret);
new ResizeObserver(paint).observe(area);
listen(["model"], () => {
  showText(store.draft.text, false);
  listProblems();
});
listen(["opened"], () => area.scrollTo(0, 0));
listen(["model", "selection", "run"], highlight);
