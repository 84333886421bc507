// Serves a fixed list of files to this computer's own browser. A request is looked up in that list, and never becomes
// a path.
import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { extname, join } from "node:path";
import { pipeline } from "node:stream";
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

function begin(response: ServerResponse, status: number, extension: string): ServerResponse {
  return response.writeHead(status, {
    "Content-Type": mediaTypes[extension] ?? "application/octet-stream",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
  });
}

/** `files` are a model and then its data files, or none. */
export function siteListener(site: string, files: ServedFile[]): RequestListener {
  if (!existsSync(join(site, "index.html"))) {
    throw new OnnxsmithError("NOT_FOUND", "The editor's page is not built. Run `npm run build`.");
  }
  const tags = files.map(({ name }) => `<meta name="served-file" content="${encodeURIComponent(name)}" />`);
  const page = readFileSync(join(site, "index.html"), "utf8").replace("<script", () => `${tags.join("")}<script`);
  const siteFiles = readdirSync(site, { recursive: true, encoding: "utf8" }).filter((name) => extname(name) !== "");
  // The site is small enough to hold, and is then sent sooner. A model may not be.
  const held = new Map(siteFiles.map((name) => [`/${name.replaceAll("\\", "/")}`, readFileSync(join(site, name))]));
  const paths = new Map(files.map(({ path }, index) => [`/served/${index}`, path]));

  return (request, response) => {
    const address = (request.url ?? "").replace(/\?.*/, "");
    const path = paths.get(address);
    if (!isAddressedToLoopback(request)) return void response.writeHead(403).end();
    if (request.method !== "GET" && request.method !== "HEAD") return void response.writeHead(405).end();
    if (address === "/" || address === "/index.html") return void begin(response, 200, ".html").end(page);
    if (held.has(address)) return void begin(response, 200, extname(address)).end(held.get(address));
    if (path === undefined) return void response.writeHead(404).end();
    const stream = createReadStream(path, { highWaterMark: 1 << 20 });
    stream.once("error", () => response.headersSent || response.writeHead(404).end());
    stream.once("open", () => pipeline(stream, begin(response, 200, extname(address)), () => undefined));
  };
}
