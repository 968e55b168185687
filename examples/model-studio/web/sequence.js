// The messages as a sequence diagram, and the parts of one of them, each a click away from being a rule.

import { stateNames } from "./actions.js";
import { fill, guarded, html, panel, toast } from "./dom.js";
import { post } from "./server.js";
import { change, failureShown, listen, set, store } from "./store.js";
import { kindOf } from "./transition-form.js";

/** @import {Edit, Message, Model, Part, Run} from "./types.js" */

/** How many messages are drawn on either side of the present one. */
const AROUND = 150;

/** The index of the last message at or before the moment shown. */
const messageShown = () =>
  store.run?.moments.findLast(({ message }, at) => at <= store.cursor && message !== null)?.message ?? -1;

/**
 * @param {Run} run
 * @param {(moment: number) => void} goTo
 */
export function drawSequence({ parties, messages, moments }, goTo) {
  const [holder, now, failure] = [panel("sequence"), messageShown(), failureShown()];
  const hadFocus = holder.contains(document.activeElement);
  /** @param {Message} message */
  const row = ({ index, at, from, to, summary, kind, role }) => {
    const style = [
      "message",
      kind,
      index === failure?.event ? "offending" : role,
      index === now && "current",
      index > now && "ahead",
    ];
    // Each party has two columns, so that an arrow runs from the middle of one party to the middle of another.
    const columns = `grid-column: ${2 * Math.min(from, to) + 3} / span ${Math.max(1, 2 * Math.abs(to - from))}`;
    const click = () => goTo(moments.findLastIndex(({ message }) => message === index));
    const title = `${parties[from]} to ${parties[to]}: ${summary}`;
    return html(
      "button",
      {
        class: style.filter(Boolean).join(" "),
        title,
        "data-message": index,
        tabindex: index === Math.max(now, 0) ? 0 : -1,
        click,
      },
      html("time", {}, at.toFixed(3)),
      html("span", { class: to < from ? "arrow leftward" : "arrow", style: columns }, html("span", {}, summary)),
    );
  };
  const heads = parties.map((name, place) =>
    html(
      "span",
      { class: name === failure?.culprit && "culprit", title: name, style: `grid-column: ${2 * place + 2} / span 2` },
      name,
    ),
  );
  const first = Math.max(0, messages.findIndex(({ index }) => index === now) - AROUND);
  const rows = messages.slice(first, first + 2 * AROUND).map(row);
  const lanes = html(
    "div",
    { class: "lanes", style: `--parties: ${parties.length}` },
    html("div", { class: "parties" }, ...heads),
    ...rows,
  );
  fill(holder, rows.length > 0 ? lanes : html("p", {}, "No message yet."));
  const current = holder.querySelector(".current");
  current?.scrollIntoView({ block: "nearest" });
  if (hadFocus && current instanceof HTMLElement) current.focus();
}

/**
 * The edits that give a part's rule or capture a transition: the selected one, or a new one from the selected state.
 * @param {Model} model
 * @param {Part[]} parts All those of the message.
 * @returns {{index: number, rules: string[], edits: Edit[]}}
 */
function homeFor(model, parts) {
  const [{ selection }, { transitions, start }] = [store, model.definition];
  if (selection?.kind === "transition") {
    if (kindOf(model, selection.index) !== "when")
      throw new Error("Select a transition that waits for one message, or a state.");
    return { index: selection.index, rules: transitions[selection.index].when ?? [], edits: [] };
  }
  const from = selection?.kind === "state" ? selection.name : (transitions.at(-1)?.to ?? (start || "start"));
  const names = stateNames();
  const to = [...names, ""].map((_, number) => `state${number + 1}`).find((name) => !names.includes(name));
  const route = parts.filter(
    ({ name, section }) => section === "protocol" && (name === "sender" || name === "receiver"),
  );
  const known = route.filter(({ value }) => model.components.some(([name]) => JSON.stringify(name) === value));
  const edits = [...(start ? [] : [set(["start"], from)]), { do: "add-transition", from, to }];
  return { index: transitions.length, rules: known.map(({ rule }) => rule), edits };
}

/**
 * @param {Part[]} parts
 * @param {string} rule
 * @param {[string, string]} [capture] A variable and its selector.
 */
async function adopt(parts, rule, capture) {
  let index = 0;
  /** @param {Model} model */
  const edits = (model) => {
    const home = homeFor(model, parts);
    index = home.index;
    const path = ["transitions", `${index}`];
    const rules = set(
      [...path, "when"],
      capture && home.rules.length ? home.rules : [...new Set([...home.rules, rule])],
    );
    return [...home.edits, rules, ...(capture ? [set([...path, "capture", capture[0]], capture[1])] : [])];
  };
  await change(edits, { select: () => ({ kind: "transition", index }) });
  toast(capture ? `Captured as {{${capture[0]}}}` : `Added ${rule}`);
}

/** @param {Part[]} parts */
function drawParts(parts) {
  const rows = parts.flatMap((part, place) => {
    const { section, name, value, rule, loose_rule: loose, selector } = part;
    const variable = name.match(/[a-z_]\w*/gi)?.at(-1) ?? "value";
    const cells = [html("span", {}, name), html("span", { class: "string" }, value)];
    return [
      section !== parts[place - 1]?.section && html("h3", {}, section),
      html(
        "div",
        { class: "part", "data-name": name },
        html("button", { title: `Add ${rule}`, click: () => adopt(parts, rule) }, ...cells),
        html("button", { class: "quiet any", title: `Add ${loose}`, click: () => adopt(parts, loose) }, "any"),
        html(
          "button",
          {
            class: "quiet keep",
            title: `Capture as {{${variable}}}`,
            click: () => adopt(parts, loose, [variable, selector]),
          },
          "keep",
        ),
      ),
    ];
  });
  fill(panel("parts"), html("p", { class: "faint" }, "Click a field to make it a rule."), ...rows);
}

/** Which run's which message has its parts shown. */
let shown = "";

async function showParts() {
  const [id, message] = [store.run?.id, store.run?.running ? -1 : messageShown()];
  const wanted = `${id}/${message}`;
  if (wanted === shown) return;
  shown = wanted;
  /** @type {?Part[]} */
  const parts = message < 0 ? null : await post("run/parts", { id, message });
  if (wanted !== shown) return;
  if (parts) drawParts(parts);
  else fill(panel("parts"));
}

listen(["run"], guarded(showParts));
