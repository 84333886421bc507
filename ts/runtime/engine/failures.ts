import { moduleUnavailable } from "../../core/modules.js";
import { OnnxsmithError, printable } from "../../errors.js";

/** ONNX Runtime refuses the model. */
export class LoadFailure extends OnnxsmithError {
  constructor(message: string) {
    super("RUNTIME", message);
  }
}

export interface Versions {
  irVersion?: number;
  opset?: number;
}

/** `kernel` is the opset before the version of an operator for which the runtime has no kernel. */
export type Newest = Versions & { kernel?: number };

/** The model is newer than the runtime. */
export class TooNew extends LoadFailure {
  readonly newest: Newest;

  constructor(message: string, newest: Newest) {
    super(message);
    this.newest = newest;
  }
}

/** The model fails on these inputs; it may run on others. */
export class RunFailure extends OnnxsmithError {
  readonly crashed: boolean;

  constructor(message: string, crashed = false) {
    super("RUNTIME", message);
    this.crashed = crashed;
  }
}

/** The runtime's message, without its codes and the places in its own source. */
function essence(message: string): string {
  const text = message
    .replace(/^.*?ERROR_MESSAGE: /s, "")
    .replace(/\S+\.(?:cc|h|cpp):\d+ .*?\)(?: const)?(?: \[[^\]]*\])? /g, "")
    .replace(/\s+/g, " ");
  return printable(text.trim().slice(0, 600));
}

/** The runtime tells its limits only when it refuses a model. */
function newestIn(message: string): Newest | undefined {
  const irVersion = /max supported IR version: (\d+)/.exec(message)?.[1];
  if (irVersion !== undefined) return { irVersion: Number(irVersion) };
  const opset = /support for domain (?:ai\.onnx)? is till opset (\d+)/.exec(message)?.[1];
  if (opset !== undefined) return { opset: Number(opset) };
  const since = /Could not find an implementation for \w+\((\d+)\)/.exec(message)?.[1];
  return since === undefined ? undefined : { kernel: Number(since) - 1 };
}

export function runtimeError(
  step: "load" | "run" | "profile",
  { message, crashed }: { message: string; crashed: boolean },
  native: boolean,
): OnnxsmithError {
  if (/script could not be loaded|no available backend/.test(message)) {
    return moduleUnavailable("ort", essence(message), "ONNX Runtime");
  }
  if (/bad_alloc|out of memory|failed to allocate|allocation failed|\bOOM\b/i.test(message)) {
    const memory = native ? "memory" : "its 4 GiB of memory";
    return new OnnxsmithError("LIMIT", `The model is too large to run: ONNX Runtime ran out of ${memory}.`);
  }
  const text = `ONNX Runtime ${crashed ? "crashed when asked to" : "cannot"} ${step} the model: ${essence(message)}`;
  if (step === "run") return new RunFailure(text, crashed);
  const newest = newestIn(message);
  return newest ? new TooNew(text, newest) : new LoadFailure(text);
}
