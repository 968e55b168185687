// The details of whatever is selected, and for a failure what was expected against what came.

import { makeStart, removeSelection, rename, reorderSelection, setEnd } from "./actions.js";
import { drawnState } from "./canvas.js";
import { fill, html, mark, panel, prose } from "./dom.js";
import { action, choiceField, heading, listField, nameField, pairsField, slot, textField } from "./fields.js";
import { change, failureShown, isWithin, listen, same, select, set, store } from "./store.js";
import { transitionForm } from "./transition-form.js";

/** @import {Child} from "./dom.js" */
/** @import {Check, Failure, Model, Selection} from "./types.js" */

const inspector = panel("inspector");
const diagnosis = html("div", { id: "diagnosis" });

/** @param {Model} model */
function modelForm({ definition }) {
  /** @type {[string, string][]} */
  const policies = [
    ["skip", "are skipped and listed"],
    ["fail", "fail the run"],
  ];
  return [
    heading("Model"),
    textField("Title", ["name"], definition.name, { hint: "what it shows" }),
    textField("Timeout", ["timeout"], definition.timeout, { hint: "of a live run, such as 30s" }),
    choiceField("Strays", ["unrelated"], policies, definition.unrelated ?? "skip", (policy) =>
      change([set(["unrelated"], policy)]),
    ),
    html("h3", {}, "Conversations are told apart by"),
    listField(["key"], definition.key ?? [], 'nothing, or a selector such as jsonpath "$.id"'),
    html("p", { class: "faint" }, "Select a state, a transition or a component to edit it. Press ? for the keys."),
  ];
}

/**
 * @param {Model} model
 * @param {string} name
 */
function stateForm({ definition, arrows, states }, name) {
  const end = (definition.pass.includes(name) && "pass") || (definition.fail?.includes(name) && "fail") || "";
  /** @type {[string, string][]} */
  const ends = [
    ["", "the run goes on"],
    ["pass", "the run passes"],
    ["fail", "the run fails"],
  ];
  const leaving = arrows.flatMap(({ from, to, transition: index, lines }) => {
    if (states[from].name !== name || index === null) return [];
    const click = () => select({ kind: "transition", index });
    return [
      html("button", { click }, `→ ${states[to].name}`, html("small", {}, lines.map(({ text }) => text).join(" · "))),
    ];
  });
  const isStart = definition.start === name;
  return [
    heading(
      isStart ? "Start state" : "State",
      !isStart && action("Make start", () => makeStart(name)),
      action("Delete", removeSelection),
    ),
    nameField(name, (to) => rename("state", name, to)),
    choiceField("Here", null, ends, end, (chosen) => setEnd(nameNow() ?? name, chosen || null)),
    end &&
      textField("Report", ["reports", name], new Map(Object.entries(definition.reports ?? {})).get(name), {
        hint: "what ending here means",
      }),
    leaving.length > 0 && html("h3", {}, "Transitions, in the order in which they are tried"),
    html("div", { class: "choices" }, ...leaving),
  ];
}

const nameNow = () => (store.selection?.kind === "state" ? store.selection.name : undefined);

/**
 * @param {Model} model
 * @param {string} name
 */
function componentForm({ components }, name) {
  const [path, component] = [["components", name], new Map(components).get(name)];
  const moves = [action("Move left", () => reorderSelection(-1)), action("Move right", () => reorderSelection(1))];
  /** @param {string} text */
  const names = (text) => text.split(",").flatMap((callee) => callee.trim() || []);
  const listen = typeof component?.listen === "string" ? component.listen : null;
  return [
    heading("Component", ...(components.length > 1 ? moves : []), action("Delete", removeSelection)),
    nameField(name, (to) => rename("component", name, to)),
    textField("URL", [...path, "url"], component?.url, { hint: "http://127.0.0.1:8080, if it serves" }),
    textField("Calls", [...path, "calls"], component?.calls?.join(", "), { hint: "any other component", read: names }),
    listen === component?.listen &&
      textField("Listen", [...path, "listen"], listen, { hint: "its proxy takes a free port" }),
    html("h3", {}, "Named interfaces"),
    pairsField([...path, "interfaces"], Object.entries(component?.interfaces ?? {}), ["name", "URL"]),
  ];
}

/** The part of the text that the selection stands for. */
export function selectedPart() {
  const { selection } = store;
  if (selection?.kind === "transition") return `transitions/${selection.index}`;
  return selection?.kind === "component" ? `components/${selection.name}` : null;
}

/** @param {Check} check */
function checkRow({ rule, holds, expected, actual }) {
  const terms = [
    html("dt", {}, "expected"),
    html("dd", {}, expected),
    html("dt", {}, "actual"),
    html("dd", { class: "actual" }, actual),
  ];
  const detail = html("td", {}, html("span", { class: "rule" }, rule), !holds && html("dl", {}, ...terms));
  return html(
    "tr",
    { class: holds ? "holds" : "broken" },
    html("td", { title: holds ? "holds" : "broken" }, holds ? "✓" : "✗"),
    detail,
  );
}

/** @param {Failure} failure */
function explain({ verdict, message, checks, culprit, suspects, causes, transition: index }) {
  const blame = culprit
    ? `At fault: ${culprit}`
    : suspects.length > 0
      ? `Suspects: ${suspects.join(", ")}`
      : "Nobody is shown to be at fault";
  const isOwn = index !== null && index < (store.model?.definition.transitions.length ?? 0);
  return html(
    "div",
    { class: `card ${verdict}` },
    heading(blame, isOwn && action("Edit the rules", () => select({ kind: "transition", index }))),
    checks.length > 0 ? html("table", { class: "checks" }, ...checks.map(checkRow)) : html("p", {}, ...prose(message)),
    ...causes.map((cause) => html("p", { class: "faint" }, ...prose(cause))),
  );
}

/** Puts each problem under the innermost field that it is about, and each rule's result under the rule. */
function annotate() {
  const failure = failureShown();
  const slots = [...inspector.querySelectorAll(".problem")].flatMap(({ parentElement }) => parentElement ?? []);
  const messages = new Map(slots.map((element) => [element, /** @type {string[]} */ ([])]));
  const lists = slots.toSorted((one, other) => (other.dataset.part?.length ?? 0) - (one.dataset.part?.length ?? 0));
  for (const { part, message } of store.problems) {
    const isOfState = message.startsWith(`the state \`${nameNow()}\``);
    const home = isOfState ? slots[0] : lists.find(({ dataset }) => dataset.part && isWithin(part, dataset.part));
    if (home && (isOfState || !message.startsWith("the state `"))) messages.get(home)?.push(message);
  }
  for (const [element, own] of messages) {
    const check = failure?.checks.find(({ part }) => part !== null && part === element.dataset.part);
    fill(element.querySelector(":scope > .problem") ?? element, own.join("\n"));
    element.querySelector(":scope > .result")?.replaceChildren(check && !check.holds ? `actual: ${check.actual}` : "");
    mark(element, { wrong: own.length, holds: check?.holds, broken: check && !check.holds });
  }
  fill(diagnosis, failure && drawnState(failure.state) === nameNow() && explain(failure));
}

/** @type {Selection} What the form was built for. */
let built = null;

/** @param {object} [typing] */
function build(typing) {
  const { model, selection } = store;
  if (typing instanceof Element && inspector.contains(typing) && same(built, selection)) return annotate();
  const focused = inspector.contains(document.activeElement) ? document.activeElement?.getAttribute("name") : null;
  // A name takes effect when its field is left, which removing the field does not count as.
  if (focused === "name" && document.activeElement instanceof HTMLElement) document.activeElement.blur();
  /** @type {Child[]} */
  let form = [];
  if (model && selection?.kind === "transition") form = transitionForm(model, selection.index);
  else if (model && selection?.kind === "state") form = stateForm(model, selection.name);
  else if (model && selection?.kind === "component") form = componentForm(model, selection.name);
  else if (model) form = modelForm(model);
  const isSame = built?.kind === selection?.kind;
  built = selection;
  fill(inspector, diagnosis, form[0], slot("div", "", selectedPart()), ...form.slice(1));
  const again = isSame && focused && inspector.querySelector(`[name="${CSS.escape(focused)}"]`);
  if (again instanceof HTMLElement) again.focus();
  return annotate();
}

listen(["model", "selection"], build);
listen(["run"], annotate);
