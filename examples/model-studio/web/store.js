// The model being edited. Its text is the one truth: the drawing and the forms are what the server reads from it.

import { post } from "./server.js";

/** @import {Draft, Edit, Layout, Model, Problem, Run, Selection, View} from "./types.js" */
/** @typedef {"opened" | "model" | "selection" | "run" | "saved"} Topic */
/** @typedef {{layout?: (layout: Layout) => Layout, select?: (model: Model) => Selection, typing?: object}} Extras */

const MOST_UNDONE = 500;
/** Keys typed into one field within this many milliseconds are undone together. */
const PAUSE = 1200;

/** @type {Layout} */
export const NO_LAYOUT = { pins: [], loose: [] };

export const store = {
  file: "",
  /** @type {Draft} */
  draft: { text: "", layout: NO_LAYOUT },
  /** @type {?Draft} What is on disk, as far as this page knows. */
  saved: null,
  /** @type {?Model} The last one that could be read. */
  model: null,
  /** Whether the text has become unreadable since. */
  stale: false,
  /** @type {Problem[]} */
  problems: [],
  /** @type {Selection} */
  selection: null,
  /** @type {?Run} */
  run: null,
  /** Which of the run's moments is shown. */
  cursor: 0,
  /** @type {Draft[]} */
  past: [],
  /** @type {Draft[]} */
  future: [],
};

/** @type {[Topic[], (typing?: object) => void][]} */
const listeners = [];

/**
 * @param {Topic[]} topics
 * @param {(typing?: object) => void} listener It is told the field whose typing caused the change, if any.
 */
export const listen = (topics, listener) => listeners.push([topics, listener]);

/**
 * @param {Topic} topic
 * @param {object} [typing]
 */
export function announce(topic, typing) {
  for (const [topics, listener] of listeners) if (topics.includes(topic)) listener(typing);
}

/**
 * @param {unknown} one
 * @param {unknown} other
 */
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export const isUnsaved = () => store.file !== "" && !same(store.draft, store.saved);

/** @param {Selection} selection */
export function select(selection) {
  if (same(selection, store.selection)) return;
  store.selection = selection;
  announce("selection");
}

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Runs changes one at a time, each on the result of the one before.
 * @template T
 * @param {() => T | Promise<T>} job
 */
export function inTurn(job) {
  const result = queue.then(job);
  queue = result.catch(() => {});
  return result;
}

/** @type {{field?: object, at: number}} */
let lastTyping = { at: 0 };

/**
 * @param {Draft} draft
 * @param {object} [field]
 */
function remember(draft, field) {
  if (same(draft, store.draft)) return;
  const continues = field && field === lastTyping.field && Date.now() - lastTyping.at < PAUSE;
  if (!continues) store.past = [...store.past.slice(-MOST_UNDONE), store.draft];
  lastTyping = { field, at: Date.now() };
  store.future = [];
  store.draft = draft;
}

/**
 * @param {View} view
 * @param {Extras} extras
 */
function show(view, extras = {}) {
  const model = view.model ?? store.model;
  Object.assign(store, { model, stale: !view.model, problems: view.problems });
  const wanted = view.model && extras.select ? extras.select(view.model) : store.selection;
  const isThere =
    wanted?.kind === "transition"
      ? model?.definition.transitions[wanted.index]
      : wanted?.kind === "state"
        ? model?.states.some(({ name }) => name === wanted.name)
        : model?.components.some(([name]) => name === wanted?.name);
  store.selection = isThere ? wanted : null;
  announce("model", extras.typing);
}

/**
 * @param {Draft} draft
 * @param {Edit[]} edits
 * @returns {Promise<View>}
 */
const look = ({ text, layout }, edits = []) => post("edit", { file: store.file, text, loose: layout.loose, edits });

/** Whether typing in the source has changed the text since it was last read. */
let unread = false;

/** @param {object} [typing] */
async function reread(typing) {
  unread = false;
  const { draft } = store;
  const view = await look(draft);
  if (draft === store.draft) show(view, { typing });
}

/**
 * Starts on another file.
 * @param {string} file
 * @param {Draft} draft
 * @param {?Draft} saved
 * @param {View} view
 */
export function begin(file, draft, saved, view) {
  Object.assign(store, { file, draft, saved, model: null, selection: null, run: null, past: [], future: [] });
  show(view);
  announce("opened");
}

/**
 * Has the library edit the text, as one step to undo.
 * @param {Edit[] | ((model: Model) => Edit[])} edits
 * @param {Extras} extras
 */
export const change = (edits, extras = {}) =>
  inTurn(async () => {
    const before = store.draft;
    const list = Array.isArray(edits) ? edits : store.model ? edits(store.model) : [];
    const layout = extras.layout?.(before.layout) ?? before.layout;
    const view = await look({ ...before, layout }, list);
    if (before !== store.draft) throw new Error("The text changed meanwhile, so that edit was not made.");
    const loose = layout.loose.filter((name) => !view.model?.named.includes(name));
    remember({ text: view.text, layout: { ...layout, loose } }, extras.typing);
    show(view, extras);
  });

/**
 * Changes only where states are, which needs no reading.
 * @param {Layout["pins"]} pins
 * @param {object} [typing]
 */
export function pin(pins, typing) {
  remember({ ...store.draft, layout: { ...store.draft.layout, pins } }, typing);
  announce("model", typing);
}

/**
 * Takes text as it is typed.
 * @param {string} text
 * @param {object} field
 */
export async function type(text, field) {
  remember({ ...store.draft, text }, field);
  announce("saved");
  if (unread) return;
  unread = true;
  await inTurn(() => reread(field));
}

/** @param {Draft} draft */
export const replace = (draft) =>
  inTurn(() => {
    remember(draft);
    return reread();
  });

/**
 * @param {"past" | "future"} from
 * @param {"past" | "future"} to
 */
const travel = (from, to) =>
  inTurn(async () => {
    const draft = store[from].pop();
    if (!draft) return;
    store[to].push(store.draft);
    store.draft = draft;
    lastTyping = { at: 0 };
    await reread();
  });

export const undo = () => travel("past", "future");
export const redo = () => travel("future", "past");

/**
 * @param {string[]} path
 * @param {unknown} value Null removes the key.
 * @returns {Edit}
 */
export const set = (path, value) => ({ do: "set", path, value });

/**
 * Whether one part of the model, such as `transitions/2/when/0`, is or lies within another.
 * @param {?string} part
 * @param {string} outer
 */
export const isWithin = (part, outer) => part === outer || Boolean(part?.startsWith(`${outer}/`));

/** The run's failure, once stepping has reached it. */
export function failureShown() {
  const { run, cursor } = store;
  return run?.failure && cursor >= failingMoment(run) ? run.failure : null;
}

/**
 * The moment of the offending message, or else the last.
 * @param {Run} run
 */
export function failingMoment({ failure, messages, moments }) {
  const offending = messages.find(({ index, role }) => index === failure?.event && role === "offending");
  const moment = moments.findIndex(({ message }) => message === offending?.index);
  return moment < 0 ? moments.length - 1 : moment;
}
