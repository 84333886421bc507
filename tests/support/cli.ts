import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const cliPath = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

export interface Finished {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Runs the built command in `folder`. */
export function cli(folder: string, ...args: string[]): Finished {
  const { status, stdout, stderr } = spawnSync(process.execPath, [cliPath, ...args], {
    cwd: folder,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  return { status, stdout, stderr };
}

/** Runs Node in `folder`, after a line of shell such as a `ulimit`. */
export function nodeAfter(setup: string, folder: string, ...args: string[]): Finished {
  const line = ["-c", `${setup}; exec "$@"`, "-", process.execPath, ...args];
  const { status, stdout, stderr } = spawnSync("bash", line, { cwd: folder, encoding: "utf8" });
  return { status, stdout, stderr };
}

/** 600 MB of writable memory, of which Node itself takes a share, and 20 seconds of processor time. */
export const caps = "ulimit -d 600000 -t 20";

export function cappedCli(folder: string, ...args: string[]): Finished {
  return nodeAfter(caps, folder, cliPath, ...args);
}
