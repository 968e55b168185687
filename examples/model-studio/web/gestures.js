// Selecting, moving and connecting on the drawing.

import { addState, addTransition, editDetails, pinsWith, reconnect, stateNames } from "./actions.js";
import { draw, stateElements } from "./canvas.js";
import { drag, fill, guarded, panel, svg } from "./dom.js";
import { placeStates } from "./routes.js";
import { listen, pin, select, store } from "./store.js";
import { canvas, pan, pointOf, reveal, world } from "./viewport.js";

/** @import {Point, Selection} from "./types.js" */

/** @type {?{from: string, to: string}} A transition whose target is being chosen by key or click. */
let connecting = null;

const isEditing = () => document.body.dataset.mode === "edit";

/**
 * @param {?EventTarget} target
 * @returns {Selection}
 */
function selectionAt(target) {
  const element = target instanceof Element ? target.closest("[data-state], [data-transition]") : null;
  if (!(element instanceof SVGElement)) return null;
  const { state, transition } = element.dataset;
  return state === undefined ? { kind: "transition", index: Number(transition) } : { kind: "state", name: state };
}

/** @param {string} state */
const boxOf = (state) =>
  store.model && placeStates(store.model, store.draft.layout.pins).find(({ name }) => name === state);

/**
 * Shows the line that is being drawn, and the state that it would end in.
 * @param {string} [from]
 * @param {Point} [point]
 * @param {string} [target]
 */
function stretch(from, point, target) {
  world.querySelector("#band")?.remove();
  const start = from === undefined ? null : boxOf(from);
  if (start && point) world.prepend(svg("path", { id: "band", d: `M${start.x} ${start.y}L${point}` }));
  for (const [name, element] of stateElements) element.classList.toggle("target", name === target);
  canvas.classList.toggle("connecting", Boolean(start));
}

/**
 * Drags a line out of a state.
 * @param {PointerEvent} press
 * @param {string} from
 * @param {(to: string | undefined, point: Point) => unknown} dropped
 */
function pull(press, from, dropped) {
  /** @param {PointerEvent} event */
  const under = (event) => {
    const found = document.elementsFromPoint(event.clientX, event.clientY).map(selectionAt);
    return found.flatMap((selection) => (selection?.kind === "state" ? [selection.name] : [])).at(0);
  };
  drag(
    press,
    (event) => stretch(from, pointOf(event), under(event)),
    (event, moved) => {
      stretch();
      return moved && dropped(under(event), pointOf(event));
    },
  );
}

/**
 * @param {PointerEvent} press
 * @param {string} name
 */
function carry(press, name) {
  const [box, [x, y]] = [boxOf(name), pointOf(press)];
  if (!box) return;
  /** @param {PointerEvent} event */
  const pins = (event) => pinsWith(name, [box.x + pointOf(event)[0] - x, box.y + pointOf(event)[1] - y]);
  drag(
    press,
    (event) => draw(pins(event)),
    (event, moved) => moved && pin(pins(event)),
  );
}

/** @param {PointerEvent} press */
function pressed(press) {
  // A line that leaves a state lies over the state's dot, and must not take the press from it.
  const under = document.elementsFromPoint(press.clientX, press.clientY);
  const target = under.find((one) => one.matches(".port")) ?? under.find((one) => one.closest(".state"));
  const found = isEditing() ? selectionAt(target ?? press.target) : null;
  const atPort = target?.matches(".port");
  if (press.button !== 0) return undefined;
  if (connecting) {
    // The focus is about to go to the new transition's first rule.
    press.preventDefault();
    return finishConnecting(found?.kind === "state" ? found.name : undefined);
  }
  if (!found) return pan(press, () => select(null));
  select(found);
  if (found.kind === "transition") {
    const from = store.model?.definition.transitions[found.index].from ?? "";
    return atPort && pull(press, from, (to) => to !== undefined && reconnect(found.index, "to", to));
  }
  if (!atPort && !press.shiftKey) return carry(press, found.name);
  return pull(press, found.name, (to, point) =>
    to === undefined ? addState(point, found.name) : addTransition(found.name, to),
  );
}

/** Starts a transition from the selected state. */
export function startConnecting() {
  if (store.selection?.kind !== "state") throw new Error("Select the state that the transition is to leave.");
  connecting = { from: store.selection.name, to: store.selection.name };
  canvas.focus();
  aim(1);
}

/** @param {number} by */
function aim(by) {
  if (!connecting) return;
  const names = stateNames();
  connecting.to = names[(names.indexOf(connecting.to) + by + names.length) % names.length];
  const box = boxOf(connecting.to);
  stretch(connecting.from, box ? [box.x, box.y] : undefined, connecting.to);
  reveal(stateElements.get(connecting.to));
  showHint();
}

/**
 * @param {string} [to]
 * @returns {unknown}
 */
function finishConnecting(to) {
  const from = connecting?.from;
  connecting = null;
  stretch();
  showHint();
  return from !== undefined && to !== undefined && addTransition(from, to);
}

/**
 * The keys that choose a target, while one is being chosen.
 * @returns {?Record<string, () => unknown>}
 */
export function connectingKeys() {
  if (!connecting) return null;
  const { from, to } = connecting;
  const [next, previous] = [() => aim(1), () => aim(-1)];
  const toNewState = () => finishConnecting() || addState(undefined, from);
  const arrows = { ArrowDown: next, ArrowRight: next, ArrowUp: previous, ArrowLeft: previous, Tab: next };
  return { ...arrows, Enter: () => finishConnecting(to), Escape: () => finishConnecting(), s: toNewState };
}

function hint() {
  if (connecting)
    return `From ${connecting.from} to ${connecting.to}: arrows choose, Enter connects, S makes a new state, Esc cancels.`;
  if (store.stale) return "The text cannot be read just now, so this is the last drawing of it.";
  if (stateElements.size === 0)
    return "Double-click here, or press S, to add the first state.\nOr open a recorded run below, and make a model of it.";
  if (store.selection?.kind === "state") return "Drag the dot, or press T, to add a transition.";
  return store.selection?.kind === "transition" ? "Drag the dot at its tip to lead it elsewhere." : "";
}

function showHint() {
  fill(panel("hint"), hint()).classList.toggle("alone", stateElements.size === 0);
}

/** @param {MouseEvent} event */
function doubleClicked(event) {
  if (isEditing()) return selectionAt(event.target) ? editDetails() : addState(pointOf(event));
  return undefined;
}

canvas.addEventListener("pointerdown", guarded(pressed));
canvas.addEventListener("dblclick", guarded(doubleClicked));
// A listener for focus on an SVG element would make that element a stop for Tab.
document.addEventListener("focusin", ({ target }) => selectionAt(target) && select(selectionAt(target)));
listen(["model", "selection"], showHint);
