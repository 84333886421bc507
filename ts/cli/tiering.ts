// V8 recompiles a WebAssembly function with its optimizer once the function has used up a budget. Node 20's budget is so
// small that a short command spends up to half its processor time on code that it never gets to run.
import { setFlagsFromString } from "node:v8";

/** Gives Node 20 the budget of later versions. It holds for the whole process, so a library must not call it. */
export function optimizeOnlyHotCode(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--wasm-tiering-budget=13000000");
}
