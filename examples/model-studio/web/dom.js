// Builds elements from values, so that no name or message ever meets the HTML parser.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes Functions become listeners; false and null are left out.
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, guarded(/** @type {EventListener} */ (value)));
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {Element} E
 * @param {string} id
 * @param {new () => E} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export const panel = (id) => byId(id, HTMLElement);

/** @param {string} id */
export const button = (id) => byId(id, HTMLButtonElement);

/**
 * @param {Element} element
 * @param {Record<string, unknown>} classes
 */
export function mark(element, classes) {
  for (const [name, applies] of Object.entries(classes)) element.classList.toggle(name, Boolean(applies));
}

/**
 * A message of the libraries, with what it has in backticks set as code.
 * @param {string} message
 */
export const prose = (message) =>
  message.split(/`([^`]*)`/).map((piece, index) => (index % 2 ? html("code", {}, piece) : piece));

let toastTimer = 0;

/**
 * @param {string} message
 * @param {string} tone
 */
export function toast(message, tone = "") {
  const element = fill(panel("toast"), message);
  element.className = tone;
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), tone === "fail" ? 7000 : 2500);
}

/**
 * Wraps a handler so that its failure is shown, not lost.
 * @template {unknown[]} A
 * @param {(...values: A) => unknown} handler
 * @returns {(...values: A) => Promise<void>}
 */
export function guarded(handler) {
  return async (...values) => {
    try {
      await handler(...values);
    } catch (error) {
      toast(error instanceof Error ? error.message : String(error), "fail");
    }
  };
}

/**
 * Shows a dialog. Resolves to the value of the button that closed it, or to "" on Escape.
 * @param {string} title
 * @param {Child[]} body
 * @param {string[]} answers Enter gives the first.
 * @returns {Promise<string>}
 */
export function ask(title, body, answers) {
  const dialog = byId("dialog", HTMLDialogElement);
  const buttons = answers.map((value, index) =>
    html("button", { value, class: index === 0 && answers.length > 1 && "primary" }, value),
  );
  const form = html("form", { method: "dialog" }, html("h2", {}, title), ...body, html("footer", {}, ...buttons));
  fill(dialog, form).returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/**
 * Follows a press until it is released.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} move Called once the pointer has really moved.
 * @param {(event: PointerEvent, moved: boolean) => unknown} release
 */
export function drag(press, move, release = () => {}) {
  const ended = new AbortController();
  const options = { signal: ended.signal };
  let moved = false;
  /** @param {PointerEvent} event */
  const follow = (event) => {
    moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
    if (moved) move(event);
  };
  const finish = guarded((/** @type {PointerEvent} */ event) => {
    ended.abort();
    return release(event, moved);
  });
  addEventListener("pointermove", follow, options);
  addEventListener("pointerup", finish, options);
  addEventListener("pointercancel", finish, options);
}
