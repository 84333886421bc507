// The two pages that are compared, each served on loopback by its own command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { root } from "../../scripts/lib/shell.mjs";
import { pythonWith } from "../peers.mjs";

/** @typedef {{ address: string, stop: () => void }} Server */
/** @typedef {{ drawn: string, serve: (model: string) => Promise<Server> }} Viewer */

const SERVE_NETRON = `
import sys, netron
print("http://%s:%d/" % netron.start(sys.argv[1], address=("127.0.0.1", 0), browse=False), flush=True)
netron.wait()
`;

/**
 * The program's first line is its address.
 * @param {string} program
 * @param {string[]} args
 * @returns {Promise<Server>}
 */
async function serve(program, args) {
  const server = spawn(program, args, { stdio: ["ignore", "pipe", "ignore"] });
  const [line] = await once(server.stdout, "data");
  return { address: String(line).trim(), stop: () => server.kill() };
}

/** `drawn` matches once the first picture is in the page. */
export const onnxsmith = {
  drawn: "canvas[data-painted]",
  serve: (/** @type {string[]} */ ...model) =>
    serve(process.execPath, [join(root, "dist/cli.js"), "edit", ...model, "--port", "0"]),
};

/** @type {Viewer} */
export const netron = {
  drawn: "body.default .node",
  serve: (model) => serve(pythonWith("peers"), ["-c", SERVE_NETRON, model]),
};
