// The fields that the details are made of. Each changes the model as it is typed into.

import { focusSelection } from "./canvas.js";
import { html } from "./dom.js";
import { change, set } from "./store.js";

/** @import {Attributes, Child} from "./dom.js" */

/**
 * An element under which the problems of a part of the model are shown.
 * @param {"label" | "div"} tag
 * @param {string} style
 * @param {?string} part
 * @param {Child[]} children
 */
export const slot = (tag, style, part, ...children) =>
  html(tag, { class: style, "data-part": part }, ...children, html("div", { class: "problem" }));

/**
 * @param {string} label
 * @param {?string[]} path
 * @param {HTMLElement} control
 */
export function field(label, path, control) {
  control.setAttribute("name", label.toLowerCase());
  return slot("label", "field", path?.join("/") ?? null, html("span", {}, label), control);
}

/**
 * @template {"input" | "textarea"} T
 * @param {T} tag
 * @param {unknown} value
 * @param {Attributes} attributes
 */
export function box(tag, value, attributes) {
  const element = html(tag, { spellcheck: "false", autocomplete: "off", rows: tag === "textarea" && 1, ...attributes });
  element.value = String(value ?? "");
  return element;
}

/**
 * A field for one key, which is removed when the field is empty.
 * @param {string} label
 * @param {string[]} path
 * @param {unknown} value
 * @param {{hint?: string, long?: boolean, read?: (text: string) => unknown}} options
 */
export function textField(label, path, value, { hint, long, read = (text) => text } = {}) {
  /** @returns {unknown} */
  const input = () => change([set(path, control.value.trim() ? read(control.value) : null)], { typing: control });
  const control = box(long ? "textarea" : "input", value, { placeholder: hint, input });
  return field(label, path, control);
}

/**
 * Whole numbers as numbers; anything else stays text, for the loader to object to.
 * @param {string} text
 */
export const asNumber = (text) => (/^\s*\d{1,15}\s*$/.test(text) ? Number(text) : text);

/**
 * A name takes effect on Enter or on leaving the field, since half a name may be another's.
 * @param {string} name
 * @param {(to: string) => Promise<void>} rename
 */
export function nameField(name, rename) {
  const apply = async () => {
    const to = control.value.trim();
    try {
      if (to !== name) await rename(to);
    } catch (error) {
      control.value = name;
      throw error;
    }
  };
  /** @param {KeyboardEvent} event */
  const keydown = ({ key }) => key === "Enter" && focusSelection();
  const control = box("input", name, { change: apply, keydown, "data-first": true });
  return field("Name", null, control);
}

/**
 * @param {string} label
 * @param {?string[]} path
 * @param {(string | [string, string])[]} options Each a value, or a value with its wording.
 * @param {string} value
 * @param {(value: string) => unknown} choose
 */
export function choiceField(label, path, options, value, choose) {
  const pairs = new Map(options.map((option) => (Array.isArray(option) ? option : [option, option])));
  if (!pairs.has(value)) pairs.set(value, value);
  const items = [...pairs].map(([own, words]) => html("option", { value: own, selected: own === value }, words));
  /** @type {HTMLSelectElement} */
  const control = html("select", { change: () => choose(control.value) }, ...items);
  return field(label, path, control);
}

/**
 * Rows of boxes, with an empty one always at the end.
 * @param {object} list
 * @param {string[]} list.path
 * @param {string[][]} list.rows
 * @param {string[]} list.hints One for each column.
 * @param {(rows: string[][]) => unknown} list.write The value for the rows that are filled in.
 * @param {(row: string[], index: number) => string | number} list.keyOf What a row is called within the part.
 */
function table({ path, rows, hints, write, keyOf }) {
  const list = html("div", { "data-list": path.at(-1) });
  /** @param {Element} row */
  const cellsOf = (row) => [...row.querySelectorAll("textarea")].map(({ value }) => value.trim());
  const filled = () => [...list.children].filter((row) => cellsOf(row)[0]);
  const tidy = () => {
    if (!list.lastElementChild || cellsOf(list.lastElementChild).some(Boolean)) list.append(rowOf([]));
    for (const row of list.children) row.removeAttribute("data-part");
    filled().forEach((row, index) => row.setAttribute("data-part", [...path, keyOf(cellsOf(row), index)].join("/")));
  };
  const update = () => {
    tidy();
    return change([set(path, write(filled().map(cellsOf)))], { typing: list });
  };
  /** @param {string[]} cells */
  function rowOf(cells) {
    /** @param {KeyboardEvent} event */
    const keydown = (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      const all = [...list.querySelectorAll("textarea")];
      const next = all.at(all.findIndex((one) => one === event.target) + 1);
      if (next) next.focus();
      else focusSelection();
    };
    const remove = () => {
      row.nextElementSibling?.querySelector("textarea")?.focus();
      row.remove();
      return update();
    };
    const boxes = hints.map((hint, column) =>
      box("textarea", cells[column], { placeholder: hint, "aria-label": hint, input: update, keydown }),
    );
    const cross = html("button", { class: "quiet", tabindex: -1, "aria-label": "Remove", click: remove }, "×");
    const row = slot(
      "div",
      hints.length > 1 ? "row pair" : "row",
      null,
      ...boxes,
      cross,
      html("div", { class: "result" }),
    );
    return row;
  }
  list.append(...rows.map(rowOf));
  tidy();
  return list;
}

/**
 * A list of texts, such as rules.
 * @param {string[]} path
 * @param {string[]} texts
 * @param {string} hint
 */
export const listField = (path, texts, hint) =>
  table({
    path,
    rows: texts.map((text) => [text]),
    hints: [hint],
    write: (rows) => rows.flat(),
    keyOf: (_, index) => index,
  });

/**
 * Names with values. A name that is repeated, as a header's may be, makes them a list of pairs.
 * @param {string[]} path
 * @param {[string, string][]} pairs
 * @param {[string, string]} hints
 */
export function pairsField(path, pairs, hints) {
  /** @param {string[][]} rows */
  const write = (rows) => {
    const repeats = new Set(rows.map(([name]) => name)).size < rows.length;
    return rows.length === 0 ? null : repeats && path.at(-1) === "headers" ? rows : Object.fromEntries(rows);
  };
  return table({ path, rows: pairs, hints, write, keyOf: ([name]) => name });
}

/**
 * @param {string} title
 * @param {Child[]} buttons
 */
export const heading = (title, ...buttons) => html("div", { class: "heading" }, html("h2", {}, title), ...buttons);

/**
 * @param {string} words
 * @param {() => unknown} click
 */
export const action = (words, click) => html("button", { class: "quiet", name: words.toLowerCase(), click }, words);
