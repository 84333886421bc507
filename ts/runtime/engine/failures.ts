import { OnnxsmithError, printable } from "../../errors.js";

/** ONNX Runtime refuses the model. */
export class LoadFailure extends OnnxsmithError {
  constructor(message: string) {
    super("RUNTIME", message);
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

export function runtimeError(step: "load" | "run", message: string, crashed: boolean): OnnxsmithError {
  if (/bad_alloc|out of memory|failed to allocate|allocation failed|\bOOM\b/i.test(message)) {
    return new OnnxsmithError("LIMIT", "The model is too large to run: ONNX Runtime ran out of its 4 GiB of memory.");
  }
  const text = `ONNX Runtime ${crashed ? "crashed when asked to" : "cannot"} ${step} the model: ${essence(message)}`;
  return step === "load" ? new LoadFailure(text) : new RunFailure(text, crashed);
}
