// What the user can do to a model, whether by pointer or by key.

import { toast } from "./dom.js";
import { placeStates } from "./routes.js";
import { change, pin, set, store } from "./store.js";

/** @import {Edit, Layout, Model, Point} from "./types.js" */

/**
 * @param {string} stem
 * @param {string[]} taken
 */
function freshName(stem, taken) {
  let number = 1;
  while (taken.includes(`${stem}${number}`)) number += 1;
  return `${stem}${number}`;
}

export const stateNames = () => store.model?.states.map(({ name }) => name) ?? [];
export const componentNames = () => store.model?.components.map(([name]) => name) ?? [];

/** Puts the caret in the first field of the details, ready to overwrite it. */
export function editDetails() {
  const field =
    document.querySelector("#inspector [data-first]") ?? document.querySelector("#inspector :is(input, select)");
  if (field instanceof HTMLElement) field.focus();
  if (field instanceof HTMLInputElement) field.select();
}

/**
 * Every state pinned where it is now, but for one.
 * @param {string} name
 * @param {Point} point
 * @returns {Layout["pins"]}
 */
export function pinsWith(name, [x, y]) {
  const others = store.model
    ? placeStates(store.model, store.draft.layout.pins).filter((box) => box.name !== name)
    : [];
  return [...others, { name, x: Math.round(x), y: Math.round(y) }].map((box) => [box.name, [box.x, box.y]]);
}

/**
 * Keeps states in the drawing, should an edit take away the last transition that names them.
 * @param {string[]} names
 * @returns {(layout: Layout) => Layout}
 */
export const keeping = (names) => (layout) => ({ ...layout, loose: [...new Set([...layout.loose, ...names])] });

/**
 * @param {Point} [point] Where to put it; otherwise the layout decides.
 * @param {string} [from] A state to lead to it from.
 */
export async function addState(point, from) {
  const name = freshName("state", stateNames());
  /** @type {(model: Model) => Edit[]} */
  const edits = ({ definition }) => [
    ...(definition.start ? [] : [set(["start"], name)]),
    ...(from === undefined ? [] : [{ do: "add-transition", from, to: name }]),
  ];
  await change(edits, {
    layout: (layout) => keeping([name])({ ...layout, pins: point ? pinsWith(name, point) : layout.pins }),
    select: () => ({ kind: "state", name }),
  });
  editDetails();
}

/**
 * @param {string} from
 * @param {string} to
 */
export async function addTransition(from, to) {
  await change([{ do: "add-transition", from, to }], {
    select: ({ definition }) => ({ kind: "transition", index: definition.transitions.length - 1 }),
  });
  editDetails();
}

export async function addComponent() {
  const name = freshName("component", componentNames());
  await change([set(["components", name], {})], { select: () => ({ kind: "component", name }) });
  editDetails();
}

/**
 * @param {"state" | "component"} kind
 * @param {string} name
 * @param {string} to
 */
export function rename(kind, name, to) {
  if (kind === "state" && stateNames().includes(to)) throw new Error(`There is a state called ${to} already.`);
  /** @param {string} own */
  const renamed = (own) => (kind === "state" && own === name ? to : own);
  return change([{ do: `rename-${kind}`, name, to }], {
    layout: ({ pins, loose }) => ({
      pins: pins.filter(([own]) => own !== renamed(name) || own === name).map(([own, point]) => [renamed(own), point]),
      loose: loose.map(renamed),
    }),
    select: () => (isSelected(kind, name) ? { kind, name: to } : store.selection),
  });
}

/**
 * @param {"state" | "component"} kind
 * @param {string} name
 */
export const isSelected = (kind, name) => store.selection?.kind === kind && store.selection.name === name;

/**
 * @param {number} index
 * @param {"from" | "to"} end
 * @param {string} state
 */
export const reconnect = (index, end, state) =>
  change([set(["transitions", `${index}`, end], state)], { layout: keeping(stateNames()) });

/** @param {string} name */
export const makeStart = (name) => change([set(["start"], name)], { layout: keeping(stateNames()) });

/**
 * @param {string} name
 * @param {?string} end
 */
export const setEnd = (name, end) => change([{ do: "set-end", name, end }], { layout: keeping([name]) });

export async function removeSelection() {
  const { selection } = store;
  if (!selection) return;
  const { kind, ...which } = selection;
  const gone = selection.kind === "state" ? selection.name : null;
  await change([{ do: `remove-${kind}`, ...which }], {
    layout: ({ pins }) => ({
      pins: pins.filter(([name]) => name !== gone),
      loose: stateNames().filter((name) => name !== gone),
    }),
    select: () => null,
  });
  toast(`The ${kind} is deleted. Ctrl+Z brings it back.`);
}

/**
 * Moves a component among the others, or a transition among those that leave its state.
 * @param {number} by -1 or 1
 */
export function reorderSelection(by) {
  const { selection, model } = store;
  if (selection?.kind === "component") {
    const to = Math.max(0, componentNames().indexOf(selection.name) + by);
    return change([{ do: "move-component", name: selection.name, to }]);
  }
  if (selection?.kind !== "transition" || !model) return undefined;
  const all = model.definition.transitions;
  const rivals = [...all.keys()].filter((index) => all[index].from === all[selection.index].from);
  const to = rivals[rivals.indexOf(selection.index) + by];
  if (to === undefined) return undefined;
  return change([{ do: "move-transition", index: selection.index, to }], {
    select: () => ({ kind: "transition", index: to }),
  });
}

/** @param {Point} by */
export function nudgeSelection([across, down]) {
  const boxes = store.model ? placeStates(store.model, store.draft.layout.pins) : [];
  const box = boxes.find(({ name }) => isSelected("state", name));
  if (box) pin(pinsWith(box.name, [box.x + across, box.y + down]), nudgeSelection);
  else return reorderSelection(Math.sign(across + down));
  return undefined;
}
