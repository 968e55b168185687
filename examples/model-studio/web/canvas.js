// Draws an interoperability model, and marks on it the selection, the problems and the run.

import { isSelected } from "./actions.js";
import { fill, html, mark, panel, svg } from "./dom.js";
import { placeStates, routeArrows } from "./routes.js";
import { change, failureShown, isWithin, listen, select, store } from "./store.js";
import { canvas, frame, reveal, world } from "./viewport.js";

/** @import {Arrow, Layout, Route, Selection, StateBox} from "./types.js" */

const LINE = 15;

/** @type {Map<string, SVGGElement>} */
export const stateElements = new Map();
/** @type {SVGGElement[]} In the order of the model's arrows. */
let arrowElements = [];

/** @param {StateBox} box */
function drawState({ name, text, x, y, width, height }) {
  const { start, pass, fail } = store.model?.definition ?? {};
  const end = (pass?.includes(name) && "pass") || (fail?.includes(name) && "fail") || "";
  /** @type {(style: string, grown: number) => SVGElement} */
  const outline = (style, grown) => {
    const [across, down] = [width / 2 + grown, height / 2 + grown];
    return svg("rect", { class: style, x: -across, y: -down, width: 2 * across, height: 2 * down, rx: down });
  };
  const role = [name === start && "start", end && `${end}ing`, "state"].filter(Boolean).join(" ");
  const attributes = { class: `state ${end}`, transform: `translate(${x} ${y})`, "data-state": name };
  return svg(
    "g",
    { ...attributes, tabindex: 0, role: "button", "aria-label": `${role} ${name}` },
    svg("title", {}, `${role} ${name}`),
    outline("ring", 4),
    outline("body", 0),
    end && outline("inner", -3),
    name === start && svg("path", { class: "entry", d: `M${-width / 2 - 20} 0a3 3 0 1 0 0 .1h12v-3l6 3l-6 3v-3z` }),
    svg("text", { y: 4 }, text),
    svg("circle", { class: "port", cy: height / 2, r: 5 }),
  );
}

/**
 * @param {Arrow} arrow
 * @param {Route} route
 */
function drawArrow({ from, to, transition, lines, size: [width, height] }, { path, tip, label: [x, y] }) {
  const ends = [from, to].map((end) => store.model?.states[end].name).join(" to ");
  const attributes = {
    class: transition === null ? "transition included" : "transition",
    "data-transition": transition,
  };
  return svg(
    "g",
    { ...attributes, tabindex: transition !== null && 0, role: "button", "aria-label": `transition from ${ends}` },
    svg("path", { class: "reach", d: path }),
    svg("path", { class: "wire", d: path }),
    tip &&
      svg("path", { class: "head", d: "M0 0l-9 4v-8z", transform: `translate(${tip[0]} ${tip[1]}) rotate(${tip[2]})` }),
    svg("rect", { class: "plate", x, y, width, height, rx: 4 }),
    ...lines.map((line, row) => svg("text", { class: line.style, x: x + 5, y: y + LINE * (row + 1) }, line.text)),
    tip &&
      svg("circle", {
        class: "port",
        cx: tip[0],
        cy: tip[1],
        r: 5,
        transform: `rotate(${tip[2]} ${tip[0]} ${tip[1]}) translate(-13)`,
      }),
  );
}

/** @param {Layout["pins"]} pins */
export function draw(pins = store.draft.layout.pins) {
  const { model } = store;
  const hadFocus = canvas.contains(document.activeElement);
  const boxes = model ? placeStates(model, pins) : [];
  const routes = model ? routeArrows(model, boxes) : [];
  arrowElements = model?.arrows.map((arrow, index) => drawArrow(arrow, routes[index])) ?? [];
  stateElements.clear();
  // Tab goes from each state through the transitions that leave it.
  /** @type {SVGGElement[][]} */
  const groups = boxes.map((box) => [stateElements.set(box.name, drawState(box)).get(box.name) ?? svg("g")]);
  model?.arrows.forEach(({ from }, index) => groups[from].push(arrowElements[index]));
  fill(world, ...groups.flat());
  decorate();
  if (hadFocus) focusSelection();
}

function drawComponents() {
  const strip = panel("components");
  const hadFocus = strip.contains(document.activeElement);
  const chips = store.model?.components.map(([name, { url }], to) => {
    /** @param {DragEvent} event */
    const drop = (event) => change([{ do: "move-component", name: event.dataTransfer?.getData("component"), to }]);
    const listeners = {
      focus: () => select({ kind: "component", name }),
      click: () => select({ kind: "component", name }),
      dragstart: (/** @type {DragEvent} */ event) => event.dataTransfer?.setData("component", name),
      dragover: (/** @type {DragEvent} */ event) => event.preventDefault(),
      drop,
    };
    return html(
      "button",
      { class: "chip", draggable: "true", title: url ?? name, "data-component": name, ...listeners },
      name,
    );
  });
  fill(strip, ...(chips ?? []));
  if (hadFocus) focusSelection();
}

/**
 * A state of an included model is drawn as the state that stands for that model.
 * @param {string} name
 */
export function drawnState(name) {
  return stateElements.has(name) ? name : ([...stateElements.keys()].find((own) => name.startsWith(`${own}.`)) ?? name);
}

/** @param {?number | undefined} transition */
const arrowOf = (transition) =>
  typeof transition === "number" ? world.querySelector(`[data-transition="${transition}"]`) : null;

/** @param {Selection} selection */
function elementOf(selection) {
  if (selection?.kind === "transition") return arrowOf(selection.index);
  if (selection?.kind === "state") return stateElements.get(selection.name);
  return [...panel("components").children].find((chip) => chip.textContent === selection?.name);
}

export function focusSelection() {
  const element = elementOf(store.selection) ?? canvas;
  if (element instanceof HTMLElement || element instanceof SVGElement) element.focus({ preventScroll: true });
}

function decorate() {
  const { model, problems, run, cursor, selection } = store;
  const [past, failure] = [run?.moments.slice(0, cursor + 1) ?? [], failureShown()];
  const now = past.at(-1);
  const [visited, taken] = [new Set(past.map(({ state }) => state)), new Set(past.map(({ transition }) => transition))];
  const [current, failed] = [now, failure].map((where) => where && drawnState(where.state));
  const broken = failure?.checks.filter(({ holds }) => !holds).map(({ part }) => part) ?? [];
  const wrong = problems.map(({ part }) => part);
  canvas.classList.toggle("stale", store.stale);
  for (const [name, element] of stateElements) {
    const isFailed = name === failed && failure?.verdict === "fail";
    mark(element, {
      selected: isSelected("state", name),
      wrong: problems.some(({ message }) => message.startsWith(`the state \`${name}\``)),
      visited: visited.has(name),
      current: name === current,
      failed: isFailed,
      undecided: name === failed && !isFailed,
    });
  }
  model?.arrows.forEach(({ transition, lines }, index) => {
    if (transition === null) return;
    const own = `transitions/${transition}`;
    mark(arrowElements[index], {
      selected: selection?.kind === "transition" && selection.index === transition,
      wrong: wrong.some((part) => isWithin(part, own) && !/\/(from|to)$/.test(part ?? "")),
      taken: taken.has(transition),
      current: transition === now?.transition && cursor + 1 < (run?.moments.length ?? 0) && !failure,
      failed: transition === failure?.transition,
    });
    arrowElements[index].querySelectorAll("text").forEach((text, row) => {
      /** @param {(string | null)[]} parts */
      const shows = (parts) =>
        parts.some((part) => lines[row].parts.some((shown) => isWithin(part, `${own}/${shown}`)));
      mark(text, { wrong: shows(wrong), broken: shows(broken) });
    });
  });
  for (const chip of panel("components").children) {
    const name = chip.textContent ?? "";
    const isWrong = wrong.some((part) => isWithin(part, `components/${name}`));
    mark(chip, { selected: isSelected("component", name), wrong: isWrong, culprit: failure?.culprit === name });
  }
}

export const frameModel = () => frame(stateElements.get(store.model?.definition.start ?? ""));

function revealSelection() {
  const element = store.selection?.kind === "component" ? null : elementOf(store.selection);
  reveal(element?.querySelector(".plate") ?? element);
}

/** Brings the moment's state into view, and what it was waiting for if it failed. */
export function revealMoment() {
  const [moment, failure] = [store.run?.moments[store.cursor], failureShown()];
  const arrow = arrowOf(failure ? failure.transition : moment?.transition)?.querySelector(".plate");
  reveal(arrow, stateElements.get(drawnState(failure?.state ?? moment?.state ?? "")));
}

/** How many states the drawing had. */
let count = 0;

listen(["model"], () => {
  drawComponents();
  draw();
  if (stateElements.size !== count && store.draft.layout.pins.length === 0) frameModel();
  count = stateElements.size;
  revealSelection();
});
listen(["opened"], frameModel);
listen(["selection", "run"], decorate);
listen(["selection"], () => canvas.matches(":active") || revealSelection());
