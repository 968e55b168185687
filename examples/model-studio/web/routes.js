// Places states and routes arrows once the user has moved something. Until then the server's layout is used as it is.

/** @import {Arrow, Box, Layout, Model, Point, Route, StateBox} from "./types.js" */

const HEAD = 8;
/** How far to either side an arrow may bow, in the order of trying. */
const BOWS = [0, 45, -45, 95, -95, 160, -160, 250, -250, 380, -380];
const SAMPLES = [0.15, 0.25, 0.35, 0.42, 0.5, 0.58, 0.65, 0.75, 0.85];

/**
 * @param {Box} one
 * @param {Box} other
 */
const overlap = (one, other, gap = 4) =>
  Math.abs(one.x - other.x) * 2 < one.width + other.width + gap &&
  Math.abs(one.y - other.y) * 2 < one.height + other.height + gap;

/**
 * Every state's box: where it was pinned, or in a free spot below the state that leads to it.
 * @param {Model} model
 * @param {Layout["pins"]} pinned
 * @returns {StateBox[]}
 */
export function placeStates({ states, arrows }, pinned) {
  const pins = new Map(pinned);
  if (!states.some(({ name }) => pins.has(name))) return states;
  const boxes = states.map((state) => {
    const [x, y] = pins.get(state.name) ?? [state.x, state.y];
    return { ...state, x, y };
  });
  const placed = new Set(boxes.filter(({ name }) => pins.has(name)));
  boxes.forEach((box, index) => {
    if (placed.has(box)) return;
    const way = arrows.find(({ from, to }) => to === index && placed.has(boxes[from]));
    const above = way ? boxes[way.from] : [...placed].reduce((lowest, next) => (next.y > lowest.y ? next : lowest));
    Object.assign(box, { x: above.x, y: above.y + 110 + (way?.size[1] ?? 0) });
    while ([...placed].some((other) => overlap(box, other, 80))) box.x += 60;
    placed.add(box);
  });
  return boxes;
}

/**
 * @param {Model} model
 * @param {StateBox[]} boxes
 * @returns {Route[]}
 */
export function routeArrows({ states, arrows }, boxes) {
  const isHome = boxes.map(({ x, y }, index) => x === states[index].x && y === states[index].y);
  const allHome = isHome.every(Boolean);
  // An arrow with no tip ends on another's line, which may be about to move.
  const kept = arrows.map(({ from, to, route }) =>
    isHome[from] && isHome[to] && (allHome || route?.tip) ? route : null,
  );
  /** @type {Box[]} */
  const taken = [...boxes, ...kept.flatMap((route, index) => (route ? [labelBox(route.label, arrows[index])] : []))];
  /** @type {Map<string, number[]>} The bows in use between two states. */
  const used = new Map();
  return arrows.map((arrow, index) => {
    const pair = [arrow.from, arrow.to].sort().join();
    const bows = used.get(pair) ?? [];
    used.set(pair, bows);
    const route = kept[index] ?? (arrow.from === arrow.to ? loop : curve)(arrow, boxes, taken, bows);
    if (!kept[index]) taken.push(labelBox(route.label, arrow));
    return route;
  });
}

/**
 * @param {Point} corner
 * @param {Arrow} arrow
 * @returns {Box}
 */
const labelBox = ([left, top], { size: [width, height] }) => ({
  x: left + width / 2,
  y: top + height / 2,
  width,
  height,
});

/**
 * A state's loops stand one below the other at its right, as the server's layout allows for.
 * @param {Arrow} arrow
 * @param {Box[]} boxes
 * @param {Box[]} _taken
 * @param {number[]} heights Those of the state's earlier loops.
 * @returns {Route}
 */
function loop(arrow, boxes, _taken, heights) {
  const { x, y, width } = boxes[arrow.from];
  const [side, height] = [x + width / 2, arrow.size[1]];
  const middle = y + (heights.length ? heights.reduce((sum, own) => sum + own + 6, height / 2 - heights[0] / 2) : 0);
  heights.push(height);
  const path = `M${side - 2} ${y - 7}C${side + 34} ${middle - 22} ${side + 38} ${middle + 20} ${side + HEAD - 2} ${y + 7}`;
  return { path, tip: [side - 2, y + 7, 180], label: [side + 34, middle - height / 2] };
}

/**
 * The straightest curve that passes through no state, with its label where it covers nothing.
 * @param {Arrow} arrow
 * @param {Box[]} boxes
 * @param {Box[]} taken
 * @param {number[]} bows
 * @returns {Route}
 */
function curve(arrow, boxes, taken, bows) {
  const [from, to] = [boxes[arrow.from], boxes[arrow.to]];
  const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
  const turn = arrow.from < arrow.to ? 1 : -1;
  const normal = [(turn * (to.y - from.y)) / length, (turn * (from.x - to.x)) / length];
  /** @type {{cost: number, bow: number, route: Route} | undefined} */
  let best;
  for (const bow of BOWS) {
    /** @type {Point} */
    const control = [(from.x + to.x) / 2 + normal[0] * bow * 2, (from.y + to.y) / 2 + normal[1] * bow * 2];
    const [start, end] = [rim(from, control), rim(to, control)];
    /** @param {number} t */
    const at = (t) =>
      [0, 1].map((axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t * t * end[axis]);
    const dots = SAMPLES.map(at).map(([x, y]) => ({ x, y, width: 8, height: 8 }));
    const crossed = taken.filter((box) => box !== from && box !== to && dots.some((dot) => overlap(dot, box))).length;
    for (const t of [0.5, 0.35, 0.65]) {
      for (const side of bow ? [Math.sign(bow), -Math.sign(bow)] : [normal[0] < 0 ? -1 : 1, normal[0] < 0 ? 1 : -1]) {
        const label = beside(at(t), [normal[0] * side, normal[1] * side], arrow.size);
        const covered = taken.filter((box) => overlap(labelBox(label, arrow), box)).length;
        const cost = 2 * covered + crossed + (bows.includes(bow) ? 9 : 0);
        if (!best || cost < best.cost) best = { cost, bow, route: { ...line(start, control, end), label } };
      }
    }
    if (best?.cost === 0) break;
  }
  if (!best) throw new Error("no bow was tried");
  bows.push(best.bow);
  return best.route;
}

/**
 * @param {Point} start
 * @param {Point} control
 * @param {Point} end
 * @returns {Omit<Route, "label">}
 */
function line(start, control, end) {
  const angle = Math.atan2(end[1] - control[1], end[0] - control[0]);
  const stop = [end[0] - HEAD * Math.cos(angle), end[1] - HEAD * Math.sin(angle)];
  return { path: `M${start}Q${control} ${stop}`, tip: [...end, (angle * 180) / Math.PI] };
}

/**
 * Where a line from a box's middle toward a point leaves the box.
 * @param {Box} box
 * @param {Point} toward
 * @returns {Point}
 */
function rim({ x, y, width, height }, [towardX, towardY]) {
  const [across, down] = [towardX - x, towardY - y];
  const share = Math.min(1, width / 2 / Math.abs(across), height / 2 / Math.abs(down));
  return [x + across * share, y + down * share];
}

/**
 * The corner of a label that just clears a line at a point, on the side of `normal`.
 * @param {number[]} point
 * @param {Point} normal
 * @param {Point} size
 * @returns {Point}
 */
function beside([x, y], [across, down], [width, height]) {
  /** @type {(share: number) => number} A slanted line is cleared by the label's corner, a straight one by its side. */
  const lean = (share) => Math.max(-1, Math.min(1, share * 4));
  return [x + across * 6 + ((lean(across) - 1) * width) / 2, y + down * 6 + ((lean(down) - 1) * height) / 2];
}
