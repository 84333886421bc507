// Fetches and unpacks the source archives that conda-forge does not have.
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { attempt, findProgram, run, step, stop } from "./shell.mjs";

/** @typedef {{ name: string, url: string, sha256: string }} Archive `name` is also Debian's source package. */

/**
 * @param {Archive} archive
 * @param {string} folder
 */
async function fetchUpstream({ url }, folder) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(120_000) });
    if (response.ok) writeFileSync(join(folder, "upstream.tar.gz"), Buffer.from(await response.arrayBuffer()));
  } catch {
    // Debian's copy is tried next, and the caller reports it when both fail.
  }
}

/**
 * Debian 12 carries the same archives. A private source list leaves the system's APT state untouched.
 * @param {Archive} archive
 * @param {string} folder
 */
function fetchFromDebian({ name }, folder) {
  if (!findProgram("apt-get")) return;
  const parts = join(folder, "parts");
  mkdirSync(parts);
  mkdirSync(join(folder, "lists/partial"), { recursive: true });
  const systemParts = "/etc/apt/sources.list.d";
  const lists = ["/etc/apt/sources.list", ...readdirSync(systemParts).map((file) => join(systemParts, file))];
  for (const [index, list] of lists.filter((path) => existsSync(path)).entries()) {
    const text = readFileSync(list, "utf8");
    if (!text.includes("/debian")) continue;
    const asSource = text.replace(/^(Types: *)?deb(?= |$)( deb-src)?/gm, "$1deb-src");
    writeFileSync(join(parts, `${index}.${list.split(".").pop()}`), asSource);
  }
  const options = [
    "-qq",
    "-oDir::Etc::SourceList=/dev/null",
    `-oDir::Etc::SourceParts=${parts}`,
    `-oDir::State::Lists=${folder}/lists`,
    `-oDir::Cache=${folder}`,
  ];
  attempt("apt-get", [...options, "update"], { cwd: folder, stdio: "ignore" });
  attempt("apt-get", [...options, "source", "--download-only", name], { cwd: folder, stdio: "ignore" });
}

/**
 * @param {Archive} archive
 * @param {string} folder
 */
function findByHash({ sha256 }, folder) {
  return readdirSync(folder)
    .filter((file) => file.endsWith(".tar.gz"))
    .map((file) => join(folder, file))
    .find((path) => createHash("sha256").update(readFileSync(path)).digest("hex") === sha256);
}

/**
 * @param {Archive} archive
 * @param {string} destination
 */
export async function unpackArchive(archive, destination) {
  if (existsSync(destination)) return;
  step(`Fetching the ${archive.name} sources`);
  const folder = mkdtempSync(join(dirname(destination), "download-"));
  await fetchUpstream(archive, folder);
  if (!findByHash(archive, folder)) fetchFromDebian(archive, folder);
  const file = findByHash(archive, folder);
  if (!file) stop(`Could not get ${archive.url} with SHA-256 ${archive.sha256}: check your network and run again.`);
  const unpacked = join(folder, "unpacked");
  mkdirSync(unpacked);
  run("tar", ["-xzf", file, "-C", unpacked, "--strip-components=1"]);
  renameSync(unpacked, destination);
  rmSync(folder, { recursive: true });
}
