// Loading files and folders, chosen or dropped. Each file and each folder is loaded all or nothing.
import { NoAnswer, post, Refusal } from "./api.js";
import { byId } from "./dom.js";
import { act } from "./live.js";
import { counted, number } from "./parts.js";
import { queryOf } from "./place.js";

/** @typedef {import("./messages.js").Line} Line */

/** In a folder, the names that --fixtures reads. */
const FIXTURE_NAME = /(?<!\.schema)\.json(\.gz)?$|\.(jsonl|ndjson|ya?ml|xml|har)(\.gz)?$/i;
const MOST_FILES = 1000;
/** The server's limit. It hangs up on a larger body, and a browser then cannot read why. */
const MOST_MIB = 64;
const GZIP_START = "31,139";
const IDS_NAMED = 5;
/** By the keys of Counts: the noun, and any plural that does not just add an s. */
const NOUNS = {
  Matches: ["Match", "Matches"],
  Pages: ["page"],
  Routes: ["Route"],
  Crawlers: ["crawler"],
  Jobs: ["job"],
};

/** @param {{Ids: string[], Counts: Record<string, number>}} seeded */
function describe({ Ids, Counts }) {
  const names = Ids.slice(0, IDS_NAMED).join(", ") + (Ids.length > IDS_NAMED ? ", …" : "");
  const parts = Ids.length ? [`${counted(Ids.length, "task")} (${names})`] : [];
  for (const [key, [noun, plural]] of Object.entries(NOUNS))
    if (Counts[key]) parts.push(counted(Counts[key], noun, plural));
  return parts.length ? `loaded ${parts.join(", ")}` : "holds no fixture";
}

/** @param {string} tenant @param {string} path @param {Blob} body @param {HeadersInit} [headers] */
function send(tenant, path, body, headers) {
  if (body.size > MOST_MIB * 2 ** 20) throw new Error(`it is over the limit of ${MOST_MIB} MiB; give it to --fixtures`);
  return post(tenant, path, body, headers);
}

/** @param {string} tenant @param {File} file @returns {Promise<string[]>} */
async function loadFile(tenant, file) {
  const plainName = file.name.replace(/\.gz$/i, "");
  const headers = new Headers();
  if (plainName !== file.name) headers.set("Content-Encoding", "gzip");
  if (/\.ya?ml$/i.test(plainName)) headers.set("Content-Type", "application/yaml");
  const seeded = await send(tenant, `tasks?${queryOf({ name: plainName.replace(/(.)\.[^.]*$/, "$1") })}`, file, headers);
  return [describe(seeded), ...seeded.Warnings].map((text) => `${file.name}: ${text}`);
}

/**
 * Every file below the folder that is not hidden, in the order in which --fixtures reads them.
 * @param {FileSystemEntry} folder @returns {AsyncGenerator<FileSystemFileEntry>}
 */
async function* filesIn(folder) {
  const reader = /** @type {FileSystemDirectoryEntry} */ (folder).createReader();
  /** @type {FileSystemEntry[]} */
  const entries = [];
  for (let count = -1; count < entries.length; ) {
    count = entries.length;
    entries.push(...(await new Promise((resolve, reject) => reader.readEntries(resolve, reject))));
  }
  for (const entry of entries.filter(({ name }) => !name.startsWith(".")).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.isDirectory) yield* filesIn(entry);
    else yield /** @type {FileSystemFileEntry} */ (entry);
  }
}

/** @param {Blob} file @param {string} path */
async function unpacked(file, path) {
  if (String(new Uint8Array(await file.slice(0, 2).arrayBuffer())) !== GZIP_START) return file;
  return new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))).blob().catch(() => {
    throw new Error(`${path}: is gzip, but cannot be unpacked`);
  });
}

/** The server reads the files together, as validate does. @param {string} tenant @param {FileSystemEntry} folder */
async function loadFolder(tenant, folder) {
  /** @type {Map<string, FileSystemFileEntry>} */
  const entries = new Map();
  for await (const entry of filesIn(folder))
    if (entries.set(entry.fullPath.slice(1), entry).size > MOST_FILES)
      throw new Error(`it has over ${number(MOST_FILES)} files; give it to --fixtures or --site`);
  const parts = [];
  const skipped = [];
  for (const [path, entry] of entries) {
    if (!FIXTURE_NAME.test(path)) skipped.push(`${path}: skipped, as its extension is not that of a fixture file`);
    else if (!(/\.gz$/i.test(path) && entries.has(path.slice(0, -".gz".length)))) {
      const file = await unpacked(await new Promise((resolve, reject) => entry.file(resolve, reject)), path);
      parts.push(`${path}\0${file.size}\0`, file);
    }
  }
  const seeded = await send(tenant, "folder", new Blob(parts));
  return [`${folder.name}: ${describe(seeded)}`, ...seeded.Warnings, ...skipped];
}

/** @param {string} name @param {unknown} error @returns {Line[]} */
function failure(name, error) {
  const causes = error instanceof Refusal ? error.lines : [error instanceof Error ? error.message : error];
  if (error instanceof NoAnswer) return [{ text: `${name}: sending it failed`, isBad: true }];
  return causes.map((cause) => ({ text: `${name}: not loaded: ${cause}`, isBad: true }));
}

/** @param {(File | FileSystemEntry)[]} sources @returns {import("./live.js").Action} */
function loadAll(sources) {
  return async (tenant, showProgress) => {
    /** @type {Line[]} */
    const lines = [];
    for (const source of sources) {
      showProgress(`Loading ${source.name}…`);
      try {
        const texts = await (source instanceof File ? loadFile(tenant, source) : loadFolder(tenant, source));
        lines.push(...texts.map((text) => ({ text })));
      } catch (error) {
        lines.push(...failure(source.name, error));
      }
    }
    return lines;
  };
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
  if (event.type === "drop") act(loadAll([...dragged.items].flatMap(sourcesOf)));
}

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) document.addEventListener(type, takeDrag);
byId("load").addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", () => {
  act(loadAll([...(byId("files").files ?? [])]));
  byId("files").value = "";
});
