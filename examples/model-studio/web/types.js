// What the server sends.

/** @typedef {[number, number]} Point */
/** @typedef {{x: number, y: number, width: number, height: number}} Box A box around the point x, y. */
/** @typedef {"pass" | "fail" | "inconclusive"} Verdict */
/** @typedef {{do: string, [key: string]: unknown}} Edit */

/** @typedef {{url: ?string, interfaces?: Record<string, string>, calls: ?string[], listen: unknown}} Component */
/** @typedef {{when: string[], capture?: Record<string, string>}} Expected */
/** @typedef {{to: string, from: ?string, headers?: [string, string][], body: ?string, [field: string]: unknown}} Trigger */
/**
 * @typedef {object} Transition
 * @property {string} from
 * @property {string} to
 * @property {string[]} [when]
 * @property {Record<string, string>} [capture]
 * @property {Expected[]} [any_order]
 * @property {?Trigger} send
 * @property {string} [within]
 * @property {string} [after]
 * @property {?number} times
 * @property {boolean} [exit]
 */
/**
 * @typedef {object} Definition
 * @property {string} name
 * @property {string} start
 * @property {string[]} pass
 * @property {string[]} [fail]
 * @property {string} [unrelated]
 * @property {string} [timeout]
 * @property {string[]} [key]
 * @property {Record<string, string>} [reports]
 * @property {Transition[]} transitions
 */

/** @typedef {Box & {name: string, text: string}} StateBox */
/** @typedef {{path: string, tip: ?[number, number, number], label: Point}} Route The tip's third number is its angle. */
/** @typedef {{text: string, style: string, parts: string[]}} Line A line of a label, and the parts that it stands for. */
/** @typedef {{from: number, to: number, transition: ?number, lines: Line[], size: Point, route: ?Route}} Arrow */
/**
 * @typedef {object} Model
 * @property {Definition} definition
 * @property {[string, Component][]} components
 * @property {string[]} named The states that the text names.
 * @property {Record<string, number>} lines The line on which each part starts.
 * @property {StateBox[]} states
 * @property {Arrow[]} arrows
 */
/** @typedef {{message: string, line: ?number, part: ?string}} Problem */
/** @typedef {{text: string, model: ?Model, problems: Problem[]}} View */
/** @typedef {{pins: [string, Point][], loose: string[]}} Layout Where states were put, and those with no transition yet. */
/** @typedef {{text: string, layout: Layout}} Draft */
/** @typedef {{kind: "state" | "component", name: string} | {kind: "transition", index: number} | null} Selection */

/** @typedef {{index: number, at: number, from: number, to: number, summary: string, kind: string, role: string}} Message */
/** @typedef {{message: ?number, transition: ?number, state: string}} Moment */
/** @typedef {{rule: string, holds: boolean, expected: string, actual: string, part: ?string}} Check */
/**
 * @typedef {object} Failure
 * @property {Verdict} verdict
 * @property {string} message
 * @property {string} state
 * @property {?number} transition
 * @property {?number} event
 * @property {Check[]} checks
 * @property {?string} culprit
 * @property {string[]} suspects
 * @property {string[]} causes
 */
/**
 * @typedef {object} Run
 * @property {number} id
 * @property {boolean} running
 * @property {?Verdict} verdict
 * @property {string} summary
 * @property {string[]} proxies
 * @property {string[]} parties
 * @property {Message[]} messages
 * @property {Moment[]} moments
 * @property {?Failure} failure
 */
/** @typedef {{section: string, name: string, value: string, selector: string, rule: string, loose_rule: string}} Part */

/** @typedef {[number, number]} Spot A figure, and a node or an edge of it. */
/** @typedef {{nodes: Spot[], edges: Spot[]}} Marks */
/** @typedef {{label: string, note: string, marks: Marks}} Move */
/** @typedef {{label: string, state: string[], nodes: Spot[], taken: Marks, moves: Move[], left_out: number}} Stop */
/** @typedef {{title: string, svg: string, edges: [number, number][]}} Figure */

/** @typedef {{name: string, faults: string[]}} Simulation */
/** @typedef {{folder: string, first: ?string, files: string[], simulations: Simulation[]}} Folder */

export {};
