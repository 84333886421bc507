// Serves a fixed list of files to this computer's own browser. A request is looked up in that list, and never becomes
// a path.
import { existsSync, readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { open } from "node:fs/promises";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { extname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { OnnxsmithError } from "../errors.js";

/** A file that the page opens, under the name by which the model knows it. */
export interface ServedFile {
  name: string;
  path: string;
}

const mediaTypes: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};

/** Another site can point a name of its own at 127.0.0.1, and its requests then carry that name. */
function isAddressedToLoopback({ headers }: IncomingMessage): boolean {
  return /^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? "");
}

function begin(response: ServerResponse, status: number, extension: string, headers = {}): ServerResponse {
  return response.writeHead(status, {
    ...headers,
    "Content-Type": mediaTypes[extension] ?? "application/octet-stream",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
  });
}

const versionOf = ({ size, mtimeMs, ino }: Stats): string => `${size}-${mtimeMs}-${ino}`;

function tagOf({ name, path }: ServedFile, index: number): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  const facts = `data-url="served/${index}?${stats ? versionOf(stats) : ""}" data-size="${stats?.size ?? 0}"`;
  const modified = `data-modified="${Math.floor(stats?.mtimeMs ?? 0)}"`;
  return `<meta name="served-file" content="${encodeURIComponent(name)}" ${facts} ${modified} />`;
}

/** Sends the file or one range of it. A page that knew another `version` must not mix its bytes with these. */
async function sendFile(request: IncomingMessage, response: ServerResponse, path: string, version: string | undefined) {
  const file = await open(path);
  try {
    const stats = await file.stat();
    if (version !== undefined && version !== versionOf(stats)) return void begin(response, 409, "").end();
    const [range, first = 0, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
    const [start, end] = [Number(first), Math.min(last ? Number(last) : Infinity, stats.size - 1)];
    if (range && start > end) return void begin(response, 416, "", { "Content-Range": `bytes */${stats.size}` }).end();
    begin(response, range ? 206 : 200, "", {
      "Accept-Ranges": "bytes",
      "Content-Length": end - start + 1,
      ...(range && { "Content-Range": `bytes ${start}-${end}/${stats.size}` }),
    });
    if (start > end || request.method === "HEAD") return void response.end();
    await pipeline(file.createReadStream({ start, end, highWaterMark: 1 << 20 }), response);
  } finally {
    await file.close();
  }
}

/** `files` are a model and then its data files, or none. */
export function siteListener(site: string, files: ServedFile[]): RequestListener {
  if (!existsSync(join(site, "index.html"))) {
    throw new OnnxsmithError("NOT_FOUND", "The editor's page is not built. Run `npm run build`.");
  }
  const template = readFileSync(join(site, "index.html"), "utf8");
  // Each visit gets the files as they are then.
  const page = () => template.replace("<script", () => `${files.map(tagOf).join("")}<script`);
  const siteFiles = readdirSync(site, { recursive: true, encoding: "utf8" }).filter((name) => extname(name) !== "");
  // The site is small enough to hold, and is then sent sooner. A model may not be.
  const held = new Map(siteFiles.map((name) => [`/${name.replaceAll("\\", "/")}`, readFileSync(join(site, name))]));
  const paths = new Map(files.map(({ path }, index) => [`/served/${index}`, path]));

  return (request, response) => {
    const [address = "", version] = (request.url ?? "").split("?");
    const path = paths.get(address);
    if (!isAddressedToLoopback(request)) return void response.writeHead(403).end();
    if (request.method !== "GET" && request.method !== "HEAD") return void response.writeHead(405).end();
    if (address === "/" || address === "/index.html") return void begin(response, 200, ".html").end(page());
    if (held.has(address)) return void begin(response, 200, extname(address)).end(held.get(address));
    if (path === undefined) return void response.writeHead(404).end();
    sendFile(request, response, path, version).catch(() =>
      response.headersSent ? response.destroy() : response.writeHead(404).end(),
    );
  };
}
