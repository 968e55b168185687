// The bar that steps through a run, for either kind of model.

import { button, fill, html, panel } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {number} cursor
 * @param {number} count The moments, the start included.
 */
export function showPosition(cursor, count) {
  fill(panel("position"), count > 0 && `${cursor} / ${count - 1}`);
  for (const id of ["first", "back"]) button(id).disabled = count === 0 || cursor === 0;
  for (const id of ["forth", "last"]) button(id).disabled = cursor >= count - 1;
}

/**
 * @param {?string} verdict
 * @param {Child[]} reasons
 */
export function showVerdict(verdict, ...reasons) {
  fill(panel("verdict"), verdict && html("strong", {}, verdict.toUpperCase()), ...reasons).className = verdict ?? "";
}
