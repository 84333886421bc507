import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { type Command, InvalidArgumentError } from "commander";
import { OnnxsmithError } from "../../errors.js";
import { releaseFiles } from "../../session/files.js";
import { printMessage, printResult } from "../output.js";
import { withModel } from "../reading.js";
import { type ServedFile, siteListener } from "../site_server.js";

/** A steady address keeps the page's theme and offline copy. */
const usualPort = 8417;

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("A port is a number up to 65535.");
  return Number(text);
}

/** Opening the model finds its data files, under the rules on where they may lie. */
function filesOf(path: string): Promise<ServedFile[]> {
  return withModel(path, async (model) => {
    const files = await model.snapshot({});
    releaseFiles(files);
    const data = files.data.flatMap((file) =>
      "source" in file && file.source.kind === "file" ? [{ name: file.location, path: file.source.path }] : [],
    );
    return [{ name: basename(path), path }, ...data];
  });
}

async function serve(path: string | undefined, port: number | undefined): Promise<void> {
  const listener = siteListener(fileURLToPath(new URL("./site", import.meta.url)), path ? await filesOf(path) : []);
  // Imported late, since it would slow the start of every other command.
  const server = (await import("node:http")).createServer(listener);
  const listen = (at: number) => once(server.listen(at, "127.0.0.1"), "listening");
  await listen(port ?? usualPort).catch((error: NodeJS.ErrnoException) => {
    if (port === undefined) return listen(0);
    throw new OnnxsmithError(
      "IO",
      `Cannot listen on port ${port} (${error.code}). Choose another, or leave out --port.`,
    );
  });
  printResult(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  printMessage("The editor is at that address. Press Ctrl+C to stop.");
}

export function register(program: Command): void {
  program
    .command("edit")
    .helpGroup("Model:")
    .summary("Serves the editor to your browser.")
    .description(
      "Serves the editor on loopback and prints its address. It changes no file: download the result from the page.",
    )
    .argument("[model]", "The model to open.")
    .option("--port <number>", `The port. By default ${usualPort}, or a free one if that is taken.`, parsePort)
    .action((path: string | undefined, { port }: { port?: number }) => serve(path, port));
}
