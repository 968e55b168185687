// Pans and zooms the drawing.

import { byId, drag } from "./dom.js";

/** @import {Point} from "./types.js" */

export const canvas = byId("canvas", SVGSVGElement);
export const world = byId("world", SVGGElement);

const MARGIN = 28;
/** Below this scale labels cannot be read, so a model first opens no smaller. */
const LEGIBLE = 0.85;

let [left, top, scale] = [MARGIN, MARGIN, 1];

const paint = () => world.setAttribute("transform", `translate(${left} ${top}) scale(${scale})`);

/**
 * @param {{clientX: number, clientY: number}} pointer
 * @returns {Point}
 */
export function pointOf({ clientX, clientY }) {
  const frame = canvas.getBoundingClientRect();
  return [(clientX - frame.x - left) / scale, (clientY - frame.y - top) / scale];
}

/**
 * @param {number} factor
 * @param {Point} about A point of the canvas that stays put.
 */
export function zoom(factor, [x, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2]) {
  const next = Math.min(3, Math.max(0.02, scale * factor));
  [left, top, scale] = [x - ((x - left) * next) / scale, y - ((y - top) * next) / scale, next];
  paint();
}

/** @param {number} smallest */
export function fit(smallest = 0.02) {
  const { x, y, width, height } = world.getBBox();
  const [across, down] = [canvas.clientWidth - 2 * MARGIN, canvas.clientHeight - 2 * MARGIN];
  scale = Math.max(smallest, Math.min(1, across / width, down / height));
  left = MARGIN + Math.max(0, across - width * scale) / 2 - x * scale;
  top = MARGIN + Math.max(0, down - height * scale) / 4 - y * scale;
  paint();
}

/**
 * Shows as much as stays legible, and at least where the model starts.
 * @param {?Element} [start]
 */
export function frame(start) {
  fit(LEGIBLE);
  reveal(start);
}

/**
 * Pans no further than it takes to bring elements into view. If they do not all fit, the last does.
 * @param {(Element | null | undefined)[]} elements
 */
export function reveal(...elements) {
  const outer = canvas.getBoundingClientRect();
  for (const element of elements) {
    const inner = element?.getBoundingClientRect();
    if (!inner) continue;
    left += Math.max(outer.left + MARGIN - inner.left, Math.min(0, outer.right - MARGIN - inner.right));
    top += Math.max(outer.top + MARGIN - inner.top, Math.min(0, outer.bottom - MARGIN - inner.bottom));
    paint();
  }
}

/**
 * @param {PointerEvent} press
 * @param {() => void} click Called if the pointer is released where it was pressed.
 */
export function pan(press, click) {
  const [fromLeft, fromTop] = [left - press.clientX, top - press.clientY];
  /** @param {PointerEvent} event */
  const move = (event) => {
    [left, top] = [fromLeft + event.clientX, fromTop + event.clientY];
    paint();
  };
  drag(press, move, (_, moved) => moved || click());
}

/** @param {Point} by */
export function scroll([across, down]) {
  [left, top] = [left - across, top - down];
  paint();
}

/** @param {WheelEvent} event */
function roll(event) {
  event.preventDefault();
  const frame = canvas.getBoundingClientRect();
  if (event.ctrlKey || event.metaKey) {
    zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150), [
      event.clientX - frame.x,
      event.clientY - frame.y,
    ]);
  } else {
    scroll([event.deltaX, event.deltaY]);
  }
}

canvas.addEventListener("wheel", roll, { passive: false });
paint();
