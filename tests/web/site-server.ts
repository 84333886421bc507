import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const SITE = fileURLToPath(new URL("../../dist/site", import.meta.url));

const SUB_PATH = "/some/sub-path/";
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** Serves the site as a poor static host would: under a sub-path, by default with no special headers. */
export async function serveSite(folder = SITE, headers: Record<string, string> = {}) {
  const server = createServer(({ url = "" }, response) => {
    const path = new URL(url, "http://host").pathname;
    const file = path.slice(SUB_PATH.length) || "index.html";
    (path.startsWith(SUB_PATH) ? readFile(join(folder, file)) : Promise.reject(new Error("outside"))).then(
      (bytes) =>
        response
          .writeHead(200, { ...headers, "content-type": TYPES[extname(file)] ?? "application/octet-stream" })
          .end(bytes),
      () => response.writeHead(404).end(),
    );
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    address: `http://127.0.0.1:${(server.address() as AddressInfo).port}${SUB_PATH}`,
    close(): void {
      server.close();
      server.closeAllConnections();
    },
  };
}
