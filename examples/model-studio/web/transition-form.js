// The details of a transition.

import { componentNames, reconnect, removeSelection, reorderSelection, stateNames } from "./actions.js";
import { html } from "./dom.js";
import { action, asNumber, choiceField, heading, listField, pairsField, textField } from "./fields.js";
import { change, set, store } from "./store.js";

/** @import {Child} from "./dom.js" */
/** @import {Expected, Model, Transition, Trigger} from "./types.js" */

/** @type {[string, string][]} Each key that says what a transition does. */
const KINDS = [
  ["when", "a message comes"],
  ["send", "the tester has sent a message"],
  ["any_order", "several messages come, in any order"],
  ["after", "time has passed"],
  ["exit", "the state's loop is used up"],
];

/**
 * @param {Model} model
 * @param {number} index
 */
export const kindOf = ({ lines }, index) =>
  KINDS.find(([key]) => `transitions/${index}/${key}` in lines)?.[0] ?? "when";

/**
 * Each place that a message can be sent to, with its URL.
 * @param {Model} model
 * @returns {Map<string, string>}
 */
function receivers({ components }) {
  const found = new Map();
  for (const [name, { url, interfaces = {} }] of components) {
    const named = Object.entries(interfaces);
    if (url || named.length === 1) found.set(url && named.length ? `${name}.main` : name, url ?? named[0][1]);
    if (url || named.length > 1) named.forEach(([own, address]) => found.set(`${name}.${own}`, address));
  }
  return found;
}

/**
 * @param {Model} model
 * @param {string} to
 */
function isBroker(model, to) {
  const known = receivers(model);
  return Boolean((known.get(to) ?? known.get(to.split(".")[0]))?.startsWith("mqtt"));
}

/**
 * The fields with which a message to this receiver starts.
 * @param {Model} model
 * @param {string} to
 */
const opening = (model, to) => (isBroker(model, to) ? { to, topic: "topic" } : { to, method: "GET", path: "/" });

/**
 * @param {Model} model
 * @param {number} index
 * @param {string} kind
 */
function changeKind(model, index, kind) {
  const rules =
    model.definition.transitions[index].when ?? model.definition.transitions[index].any_order?.[0].when ?? [];
  const to = [...receivers(model).keys(), ...componentNames(), ""][0];
  const value = { when: rules, send: opening(model, to), any_order: [{ when: rules }], after: "1s", exit: true }[kind];
  const waits = kind === "when" || kind === "any_order";
  const gone = [
    ...KINDS.map(([key]) => key),
    "capture",
    ...(waits ? [] : ["within"]),
    ...(waits || kind === "send" ? [] : ["times"]),
  ];
  const path = ["transitions", `${index}`];
  return change([...gone.map((key) => set([...path, key], null)), set([...path, kind], value)]);
}

/**
 * @param {string[]} path
 * @param {Partial<Expected>} expected
 * @param {string} title
 */
function expectation(path, { when = [], capture = {} }, title) {
  const rules = listField([...path, "when"], when, "a rule, such as status == 200");
  rules.querySelector("textarea")?.setAttribute("data-first", "");
  return [
    html("h3", {}, title),
    rules,
    html("h3", {}, "Captures"),
    pairsField([...path, "capture"], Object.entries(capture), ["variable", 'jsonpath "$.id"']),
  ];
}

/**
 * @param {string[]} path
 * @param {Expected[]} messages
 */
function anyOrder(path, messages) {
  /** @param {(messages: Expected[]) => Expected[]} alter */
  const rewrite = (alter) =>
    change(({ definition }) => [set(path, alter(definition.transitions[Number(path[1])].any_order ?? []))]);
  const each = messages.flatMap((message, index) => [
    ...expectation([...path, `${index}`], message, `Rules of message ${index + 1}`),
    messages.length > 1 && action(`Remove message ${index + 1}`, () => rewrite((all) => all.toSpliced(index, 1))),
  ]);
  return [...each, action("Add a message", () => rewrite((all) => [...all, { when: [] }]))];
}

/**
 * @param {Model} model
 * @param {string[]} path
 * @param {Trigger} trigger
 */
function message(model, path, trigger) {
  /** @param {string} to */
  const redirect = (to) =>
    change([
      isBroker(model, to) === isBroker(model, trigger.to) ? set([...path, "to"], to) : set(path, opening(model, to)),
    ]);
  /** @type {(label: string, key: string, options?: Parameters<typeof textField>[3]) => Child} */
  const text = (label, key, options) => textField(label, [...path, key], trigger[key], options);
  const own = isBroker(model, trigger.to)
    ? [text("Topic", "topic"), text("QoS", "qos", { hint: "0, 1 or 2", read: asNumber })]
    : [text("Method", "method", { hint: "GET" }), text("Path", "path", { hint: "/items/{{id}}" })];
  const play = choiceField(
    "As",
    [...path, "from"],
    [["", "the tester"], ...componentNames()],
    trigger.from ?? "",
    (from) => change([set([...path, "from"], from || null)]),
  );
  return [
    html("h3", {}, "Message"),
    html(
      "div",
      { class: "beside" },
      choiceField("Receiver", [...path, "to"], [...receivers(model).keys()], trigger.to, redirect),
      play,
    ),
    ...own,
    text("Body", "body", { long: true }),
    html("h3", {}, "Headers"),
    pairsField([...path, "headers"], trigger.headers ?? [], ["name", "value"]),
  ];
}

/**
 * @param {Model} model
 * @param {number} index
 * @returns {Child[]}
 */
export function transitionForm(model, index) {
  /** @type {Transition} */
  const transition = model.definition.transitions[index];
  const [path, kind] = [["transitions", `${index}`], kindOf(model, index)];
  const hasRivals = model.definition.transitions.filter(({ from }) => from === transition.from).length > 1;
  /** @type {(label: string, end: "from" | "to") => Child} */
  const endField = (label, end) =>
    choiceField(label, [...path, end], stateNames(), transition[end], (state) => reconnect(index, end, state));
  const within = textField("Within", [...path, "within"], transition.within, { hint: "such as 2s" });
  const times = textField("Times", [...path, "times"], transition.times, { hint: "no loop", read: asNumber });
  const limits = html("div", { class: "beside" }, within, times);
  /** @type {Record<string, () => Child[]>} */
  const bodies = {
    when: () => [...expectation(path, transition, "Rules"), html("h3", {}, "Limits"), limits],
    any_order: () => [...anyOrder([...path, "any_order"], transition.any_order ?? []), limits],
    send: () => [...(transition.send ? message(model, [...path, "send"], transition.send) : []), times],
    after: () => [textField("After", [...path, "after"], transition.after, { hint: "2s" })],
    exit: () => [],
  };
  return [
    heading(
      "Transition",
      hasRivals && action("Try earlier", () => reorderSelection(-1)),
      hasRivals && action("Try later", () => reorderSelection(1)),
      action("Delete", removeSelection),
    ),
    html("div", { class: "beside" }, endField("From", "from"), endField("To", "to")),
    choiceField("When", null, KINDS, kind, (chosen) => changeKind(store.model ?? model, index, chosen)),
    ...bodies[kind](),
  ];
}
