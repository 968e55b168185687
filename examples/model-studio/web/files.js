// Opens and saves files, and never loses what is on disk or on the page without asking.

import { ask, button, byId, fill, html, panel, toast } from "./dom.js";
import { post } from "./server.js";
import { announce, begin, inTurn, isUnsaved, listen, replace, store } from "./store.js";
import { view } from "./viewer.js";

/** @import {Draft, Figure, Folder, View} from "./types.js" */
/** @typedef {{kind: "edit", file: string, draft: Draft, stamp: ?string, imported: boolean, view: View}} Editable */
/** @typedef {{kind: "view", file: string, text: string, figures: Figure[]}} Viewable */

const MODELS = /\.(toml|xml|aut|dot|gv|pnml|ta|xta|json)$/i;
const RUNS = { edit: /\.(jsonl|ndjson|har)$/i, view: /\.(json|trace|txt)$/i };

/** @type {?string} Stands for the file as this page last read or wrote it; null if there was none. */
let stamp = null;

/** @returns {Promise<Folder>} */
export const readFolder = () => post("folder");

export async function offerRuns() {
  const { files } = await readFolder();
  const [picker, kind] = [byId("trace", HTMLSelectElement), document.body.dataset.mode === "view" ? "view" : "edit"];
  const runs = files.filter(
    (file) => RUNS[/** @type {"edit" | "view"} */ (kind)].test(file) && file !== panel("file").textContent,
  );
  const offered = [...picker.options].slice(1).map(({ value }) => value);
  if (picker.options.length > 0 && offered.join("\n") === runs.join("\n")) return;
  const prompt = html("option", { value: "" }, runs.length ? "Open a recorded run…" : "No recorded runs");
  fill(picker, prompt, ...runs.map((file) => html("option", { value: file, selected: file === picker.value }, file)));
}

/** @param {string} file */
function showName(file) {
  fill(panel("file"), file);
  history.replaceState(null, "", `#${encodeURIComponent(file)}`);
}

/** @param {string} file */
export async function open(file) {
  /** @type {Editable | Viewable} */
  const opened = await post("open", { file });
  document.body.dataset.mode = opened.kind;
  byId("trace", HTMLSelectElement).value = "";
  showName(file);
  if (opened.kind === "edit") {
    stamp = opened.stamp;
    fill(panel("file"), opened.file);
    begin(opened.file, opened.draft, opened.imported ? null : opened.draft, opened.view);
    if (opened.imported) toast(`Imported ${file}. Saving writes ${opened.file}.`);
  } else {
    Object.assign(store, { file: "", run: null, selection: null });
    announce("saved");
    await view(opened.file, opened);
  }
  await offerRuns();
}

/** Whether the work on the page may be given up. */
async function mayLeave() {
  if (!isUnsaved()) return true;
  const answer = await ask(
    "Save your changes?",
    [html("p", {}, `${store.file} has changes that are not saved.`)],
    ["Save", "Discard", "Cancel"],
  );
  if (answer === "Save") await save();
  return answer === "Discard" || !isUnsaved();
}

export async function choose() {
  const { folder, files } = await readFolder();
  const list = html("div", { class: "choices" });
  const offer = () => {
    const typed = name.value.trim();
    const found = files.filter((file) => MODELS.test(file) && file.toLowerCase().includes(typed.toLowerCase()));
    const fresh = /\.toml$/i.test(typed) ? typed : `${typed}.toml`;
    const choices = found.slice(0, 200).map((file) => html("button", { value: `/${file}` }, file));
    fill(list, ...choices, typed && !files.includes(fresh) && html("button", { value: `/${fresh}` }, `Start ${fresh}`));
  };
  const name = html("input", {
    placeholder: "Find a model, or name a new one",
    "aria-label": "File",
    autofocus: true,
    input: offer,
  });
  offer();
  const answer = await ask("Open a model", [html("p", { class: "faint" }, folder), name, list], ["Cancel"]);
  if (answer.startsWith("/") && (await mayLeave())) await open(answer.slice(1));
}

/**
 * @param {string} file
 * @param {?string} expected The stamp that the file must still have.
 * @returns {Promise<void>}
 */
export async function save(file = store.file, expected = stamp) {
  const [draft, drawn] = await inTurn(() => /** @type {const} */ ([store.draft, store.model?.states]));
  const pins = draft.layout.pins.filter(([name]) => store.stale || drawn?.some((state) => state.name === name));
  /** @type {{saved: boolean, stamp: ?string}} */
  const result = await post("save", { file, text: draft.text, layout: { ...draft.layout, pins }, stamp: expected });
  if (!result.saved) return settle(file, expected, result.stamp);
  stamp = result.stamp;
  Object.assign(store, { file, saved: draft });
  showName(file);
  return announce("saved");
}

/**
 * Asks what to do about a file that is not as it was when it was opened.
 * @param {string} file
 * @param {?string} expected
 * @param {?string} found
 */
async function settle(file, expected, found) {
  const what = expected === null ? "exists already" : found === null ? "was removed from disk" : "has changed on disk";
  const canLoad = found !== null && file === store.file;
  const advice = html("p", {}, "Nothing was saved.", canLoad && " If you load it, Ctrl+Z brings your version back.");
  const answers = ["Cancel", "Save as…", ...(canLoad ? ["Load from disk"] : []), "Overwrite"];
  const answer = await ask(`${file} ${what}`, [advice], answers);
  if (answer === "Overwrite") await save(file, found);
  if (answer === "Save as…") await saveAs();
  if (answer === "Load from disk") await reload();
}

export async function saveAs() {
  const name = html("input", { value: store.file, "aria-label": "File", autofocus: true });
  if ((await ask("Save as", [name], ["Save", "Cancel"])) !== "Save") return;
  const file = name.value.trim().replace(/(\.toml)?$/i, ".toml");
  await save(file, file === store.file ? stamp : null);
}

/** @param {() => boolean} isWanted Asked again once the file has been read. */
async function reload(isWanted = () => true) {
  /** @type {Editable} */
  const { file, draft, stamp: found } = await post("open", { file: store.file });
  if (file !== store.file || found === null || found === stamp || !isWanted()) return;
  stamp = found;
  store.saved = draft;
  await replace(draft);
  toast(`Loaded ${file} as it is on disk now.`);
}

/** On coming back from another program, follows what it did to the file, unless there is unsaved work here. */
export async function catchUp() {
  if (store.file && !isUnsaved()) await reload(() => !isUnsaved());
  await offerRuns();
}

listen(["model", "saved"], () => {
  const [unsaved, file] = [isUnsaved(), panel("file").textContent];
  fill(panel("saved"), store.file ? (unsaved ? "unsaved" : stamp === null ? "new" : "saved") : "read-only");
  document.title = `${unsaved ? "• " : ""}${file} – model-studio`;
  button("undo").disabled = store.past.length === 0;
  button("redo").disabled = store.future.length === 0;
});
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
