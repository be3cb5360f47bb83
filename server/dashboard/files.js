// Loading files and folders, chosen or dropped. Each file is all or nothing, and gets a line of its own.
import { NoAnswer, post } from "./api.js";
import { byId } from "./dom.js";
import { act, on } from "./live.js";
import { say } from "./messages.js";
import { counted, number } from "./parts.js";
import { queryOf } from "./place.js";

/** @typedef {import("./messages.js").Line} Line */

/** In a folder, the names that --fixtures reads. */
const FIXTURE_NAME = /(?<!\.schema)\.json(\.gz)?$|\.(jsonl|ndjson|ya?ml|xml|har)(\.gz)?$/i;
const MOST_FILES = 1000;
/** The server's limit. It hangs up on a larger body, and a browser then cannot read why. */
const MOST_MIB = 64;
const IDS_NAMED = 5;
/** By the keys of Counts: the noun, and any plural that does not just add an s. */
const NOUNS = {
  Matches: ["Match", "Matches"],
  Pages: ["page"],
  Routes: ["Route"],
  Crawlers: ["crawler"],
  Jobs: ["job"],
};

/** @param {{Ids: string[], Counts?: Record<string, number>}} seeded */
function describe({ Ids, Counts = {} }) {
  const names = Ids.slice(0, IDS_NAMED).join(", ") + (Ids.length > IDS_NAMED ? ", …" : "");
  const parts = Ids.length ? [`${counted(Ids.length, "task")} (${names})`] : [];
  for (const [key, [noun, plural]] of Object.entries(NOUNS))
    if (Counts[key]) parts.push(counted(Counts[key], noun, plural));
  return parts.length ? `loaded ${parts.join(", ")}` : "holds no fixture";
}

/** @param {string} tenant @param {File} file */
function send(tenant, file) {
  if (file.size > MOST_MIB * 2 ** 20) throw new Error(`it is over the limit of ${MOST_MIB} MiB; give it to --fixtures`);
  const plainName = file.name.replace(/\.gz$/i, "");
  const headers = new Headers();
  if (plainName !== file.name) headers.set("Content-Encoding", "gzip");
  if (/\.ya?ml$/i.test(plainName)) headers.set("Content-Type", "application/yaml");
  return post(tenant, `tasks?${queryOf({ name: plainName.replace(/(.)\.[^.]*$/, "$1") })}`, file, headers);
}

/** @param {string} path @param {unknown} error @returns {Line} */
function failure(path, error) {
  const cause = error instanceof Error ? error.message : error;
  return {
    text: error instanceof NoAnswer ? `${path}: sending it failed` : `${path}: not loaded: ${cause}`,
    isBad: true,
  };
}

/** @param {string} tenant @param {string} path @param {File | FileSystemFileEntry} source @returns {Promise<Line[]>} */
async function loadFile(tenant, path, source) {
  say(tenant, [{ text: `Loading ${path}…` }]);
  try {
    const file = source instanceof File ? source : await new Promise((resolve, reject) => source.file(resolve, reject));
    const seeded = await send(tenant, file);
    return [describe(seeded), ...(seeded.Warnings ?? [])].map((text) => ({ text: `${path}: ${text}` }));
  } catch (error) {
    return [failure(path, error)];
  }
}

/**
 * Every file below the folder that is not hidden.
 * @param {FileSystemEntry} folder @returns {AsyncGenerator<FileSystemEntry>}
 */
async function* filesIn(folder) {
  const reader = /** @type {FileSystemDirectoryEntry} */ (folder).createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return;
    for (const entry of batch.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isDirectory) yield* filesIn(entry);
      else yield entry;
    }
  }
}

/** @param {string} tenant @param {FileSystemEntry} folder @returns {Promise<Line[]>} */
async function loadFolder(tenant, folder) {
  const files = [];
  try {
    for await (const file of filesIn(folder))
      if (files.push(file) > MOST_FILES)
        throw new Error(`it has over ${number(MOST_FILES)} files; give it to --fixtures or --site`);
  } catch (error) {
    return [failure(folder.name, error)];
  }
  const lines = files.length ? [] : [{ text: `${folder.name}: the folder has no files` }];
  for (const file of files.sort((a, b) => (a.fullPath < b.fullPath ? -1 : 1))) {
    const path = file.fullPath.slice(1);
    if (FIXTURE_NAME.test(file.name))
      lines.push(...(await loadFile(tenant, path, /** @type {FileSystemFileEntry} */ (file))));
    else lines.push({ text: `${path}: skipped, as its name is not a fixture's` });
  }
  return lines;
}

/** Failures come first, so that they are in view. @param {string} tenant @param {(File | FileSystemEntry)[]} sources */
async function loadAll(tenant, sources) {
  const lines = [];
  for (const source of sources)
    lines.push(
      ...(await (source instanceof File ? loadFile(tenant, source.name, source) : loadFolder(tenant, source))),
    );
  return [...lines.filter((line) => line.isBad), ...lines.filter((line) => !line.isBad)];
}

/** @param {DataTransferItem} item @returns {(File | FileSystemEntry)[]} */
function sourcesOf(item) {
  const entry = item.webkitGetAsEntry();
  const source = entry?.isDirectory ? entry : item.getAsFile();
  return source ? [source] : [];
}

/** @param {DragEvent} event */
function takeDrag(event) {
  const dragged = event.dataTransfer;
  if (!dragged?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") act((tenant) => loadAll(tenant, [...dragged.items].flatMap(sourcesOf)));
}

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) document.addEventListener(type, takeDrag);
byId("load").addEventListener("click", () => byId("files").click());
on("files", "change", (tenant) =>
  loadAll(tenant, [...(byId("files").files ?? [])]).finally(() => (byId("files").value = "")),
);
