// Ties buttons and keys to what they do.

import { addComponent, addState, editDetails, makeStart, nudgeSelection, removeSelection, setEnd } from "./actions.js";
import { focusSelection, frameModel } from "./canvas.js";
import { ask, button, byId, drag, guarded, html, panel } from "./dom.js";
import { catchUp, choose, open, readFolder, save, saveAs } from "./files.js";
import { connectingKeys, startConnecting } from "./gestures.js";
import * as run from "./run.js";
import { pin, redo, select, store, undo } from "./store.js";
import * as mbt from "./viewer.js";
import { canvas, fit, scroll, zoom } from "./viewport.js";

/** @typedef {{keys: string[], words?: string, button?: string, editing?: boolean, perform: () => unknown}} Command */

const [NUDGE, SCROLL] = [20, 80];

const isEditing = () => document.body.dataset.mode === "edit";

/** @param {number} by */
const step = (by) => (isEditing() ? run.goTo(store.cursor + by) : mbt.goTo(mbt.viewer.cursor + by));

/** @param {(name: string) => unknown} perform */
const onState = (perform) => () => store.selection?.kind === "state" && perform(store.selection.name);

/** @param {"pass" | "fail"} end */
const toggleEnd = (end) => onState((name) => setEnd(name, store.model?.definition[end]?.includes(name) ? null : end));

/**
 * @param {number} across
 * @param {number} down
 */
const move = (across, down) =>
  store.selection ? nudgeSelection([across * NUDGE, down * NUDGE]) : scroll([across * SCROLL, down * SCROLL]);

function arrange() {
  pin([]);
  frameModel();
}

/** Leaves a field for the drawing, or in the drawing selects nothing. */
function back() {
  if (canvas.contains(document.activeElement)) select(null);
  focusSelection();
}

/** Saves what is in the field under the caret too. */
function saveAll() {
  if (document.activeElement?.matches("[name=name]")) focusSelection();
  return save();
}

/** @type {Command[]} */
const COMMANDS = [
  { keys: ["s"], words: "Add a state", button: "add-state", editing: true, perform: () => addState() },
  {
    keys: ["t"],
    words: "Add a transition from the selected state",
    button: "add-transition",
    editing: true,
    perform: startConnecting,
  },
  { keys: ["c"], words: "Add a component", button: "add-component", editing: true, perform: addComponent },
  { keys: ["Enter", "F2"], words: "Edit the selection, which Tab moves", editing: true, perform: editDetails },
  { keys: ["Escape"], words: "Back to the drawing", editing: true, perform: back },
  { keys: ["Delete", "Backspace"], words: "Delete the selection", editing: true, perform: removeSelection },
  { keys: ["i"], words: "Make the state the start", editing: true, perform: onState(makeStart) },
  { keys: ["p"], words: "Make the state a passing end, or not", editing: true, perform: toggleEnd("pass") },
  { keys: ["f"], words: "Make the state a failing end, or not", editing: true, perform: toggleEnd("fail") },
  {
    keys: ["ArrowLeft"],
    words: "Arrows move the selection, or else the view",
    perform: () => move(-1, 0),
  },
  { keys: ["ArrowRight"], perform: () => move(1, 0) },
  { keys: ["ArrowUp"], perform: () => move(0, -1) },
  { keys: ["ArrowDown"], perform: () => move(0, 1) },
  { keys: ["l"], words: "Lay out automatically", button: "arrange", editing: true, perform: arrange },
  { keys: ["Ctrl+z"], words: "Undo", button: "undo", editing: true, perform: undo },
  { keys: ["Ctrl+Shift+z", "Ctrl+y"], words: "Redo", button: "redo", editing: true, perform: redo },
  { keys: ["Ctrl+s"], words: "Save", button: "save", editing: true, perform: saveAll },
  { keys: ["Ctrl+Shift+s"], words: "Save as", editing: true, perform: saveAs },
  { keys: ["Ctrl+o"], words: "Open, import or start a model", button: "open", perform: choose },
  { keys: ["Ctrl+Enter"], words: "Run, or stop", button: "run", editing: true, perform: run.runOrStop },
  { keys: [], button: "to-model", editing: true, perform: run.makeModel },
  { keys: ["["], words: "Step back; { goes to the start", button: "back", perform: () => step(-1) },
  { keys: ["]"], words: "Step forth; } goes to the end", button: "forth", perform: () => step(1) },
  { keys: ["{"], button: "first", perform: () => step(-Infinity) },
  { keys: ["}"], button: "last", perform: () => step(Infinity) },
  {
    keys: ["+", "="],
    words: "Zoom in; - zooms out, and 0 shows everything",
    button: "zoom-in",
    perform: () => zoom(1.25),
  },
  { keys: ["-"], button: "zoom-out", perform: () => zoom(0.8) },
  { keys: ["0"], button: "fit", perform: () => fit() },
  { keys: ["?"], button: "help", perform: showKeys },
];

/** @returns {Promise<string>} */
function showKeys() {
  /** @param {string} key */
  const spell = (key) => key.replace("ArrowLeft", "←").replace(/\b[a-z]$/, (letter) => letter.toUpperCase());
  const rows = COMMANDS.filter(({ words }) => words).map(({ keys, words }) =>
    html("tr", {}, html("td", {}, html("kbd", {}, spell(keys[0]))), html("td", {}, words)),
  );
  return ask("Keys", [html("table", {}, ...rows)], ["Close"]);
}

/**
 * What a key does where it was pressed. Fields, lists and buttons keep the keys that mean something to them.
 * @param {KeyboardEvent} event
 */
function meaningOf({ key, target, ctrlKey, metaKey, shiftKey, altKey }) {
  if (!(target instanceof Element) || altKey || document.querySelector("dialog[open]")) return undefined;
  const [plain, isChord] = [key.length === 1 ? key.toLowerCase() : key, ctrlKey || metaKey];
  const name = isChord ? `Ctrl+${shiftKey ? "Shift+" : ""}${plain}` : plain;
  const choosing = connectingKeys();
  if (choosing && !isChord) return choosing[name];
  if (target.closest("#sequence") && /^Arrow(Up|Down)$/.test(name)) return () => step(name === "ArrowUp" ? -1 : 1);
  const inDrawing = target.matches("body, #canvas, #canvas *, .chip");
  const isOwn = target.matches("input, textarea, select") || (!inDrawing && name.length > 1);
  if (isOwn && !isChord && name !== "Escape") return undefined;
  return COMMANDS.find(({ keys, editing }) => keys.includes(name) && (!editing || isEditing()))?.perform;
}

/** @param {KeyboardEvent} event */
function pressed(event) {
  const perform = meaningOf(event);
  if (perform) event.preventDefault();
  return perform?.();
}

/** @param {HTMLElement} splitter */
function makeResizable(splitter) {
  const pane = panel(splitter.dataset.resizes ?? "");
  splitter.addEventListener("pointerdown", (press) => {
    const { right, bottom } = pane.getBoundingClientRect();
    press.preventDefault();
    drag(press, ({ clientX, clientY }) => {
      if (pane.id === "right") pane.style.width = `${Math.max(0, right - clientX)}px`;
      else pane.style.height = `${Math.max(0, bottom - clientY)}px`;
    });
  });
}

async function start() {
  const { first, simulations } = await readFolder();
  const file = decodeURIComponent(location.hash.slice(1)) || first;
  run.offerSimulations(simulations);
  await (file ? open(file) : choose());
  performance.mark("drawn");
}

const recordings = byId("trace", HTMLSelectElement);
recordings.addEventListener(
  "change",
  guarded(() => recordings.value && (isEditing() ? run : mbt).replay(recordings.value)),
);
for (const command of COMMANDS)
  if (command.button)
    button(command.button).addEventListener(
      "click",
      guarded(() => command.perform()),
    );
for (const one of panel("exports").querySelectorAll("button"))
  one.addEventListener(
    "click",
    guarded(() => run.exportRun(one.dataset.export ?? "")),
  );
for (const splitter of document.querySelectorAll(".splitter"))
  if (splitter instanceof HTMLElement) makeResizable(splitter);
addEventListener("keydown", guarded(pressed));
addEventListener("focus", guarded(catchUp));
guarded(start)();
