// Loading the core's modules on demand: see scripts/lib/split.mjs.
import { host } from "#host";
import { messageOf, OnnxsmithError, printable } from "../errors.js";
import type { Core } from "./protocol.js";

export function moduleUnavailable(module: string, cause: unknown, file = `${module}.wasm`): OnnxsmithError {
  return new OnnxsmithError(
    "MODULE_UNAVAILABLE",
    `Cannot load ${file}, a part of onnxsmith that this needs (${printable(messageOf(cause))}). Nothing was changed. ` +
      "Check the connection or the installation, and try again.",
    { cause, details: { module } },
  );
}

/** Takes an `import()` of a script that loads on demand. */
export async function loadScript<Script>(module: string, loading: Promise<Script>): Promise<Script> {
  try {
    return await loading;
  } catch (error) {
    throw moduleUnavailable(module, error, `the script ${module}`);
  }
}

export const workerUnavailable = (cause: string): OnnxsmithError => moduleUnavailable("worker", cause, "the worker");

export type OnLoad = (loaded: Core["onDemand"]) => void;
type WasmFunction = (...args: unknown[]) => unknown;

/** Until a module is loaded, a placeholder stands in its table for each of its functions. */
export class ModuleLoader {
  /** Why a call was stopped. What reaches its caller may be a trap, since no exception can leave some C++ functions. */
  failure: OnnxsmithError | undefined;
  readonly #core: Core;
  readonly #onLoad: OnLoad | undefined;
  #exports: WebAssembly.Exports = {};

  constructor(core: Core, onLoad?: OnLoad) {
    this.#core = core;
    this.#onLoad = onLoad;
  }

  async instantiate(imports: WebAssembly.Imports): Promise<WebAssembly.Instance> {
    const all = { ...imports };
    for (const name of Object.keys(this.#core.onDemand)) {
      let table: WebAssembly.Table | undefined;
      const placeholder =
        (slot: number): WasmFunction =>
        (...args) =>
          ((table ??= this.#load(name)).get(slot) as WasmFunction)(...args);
      all[`%${name}`] = new Proxy({}, { get: (_, slot) => placeholder(Number(slot)) });
    }
    const instance = await WebAssembly.instantiate(this.#core.module, all);
    this.#exports = instance.exports;
    return instance;
  }

  /** Puts the module's functions in its table, and gives that. */
  #load(name: string): WebAssembly.Table {
    try {
      const known = this.#core.onDemand[name]!;
      const module = typeof known === "string" ? host.compileNow(known) : known;
      new WebAssembly.Instance(module, { core: this.#exports });
      // Its own table is the first of those that it imports.
      const own = WebAssembly.Module.imports(module).find(({ kind }) => kind === "table");
      const table = this.#exports[own?.name ?? ""];
      if (!(table instanceof WebAssembly.Table)) throw new Error("it is another file");
      this.#core.onDemand[name] = module;
      if (module !== known) this.#onLoad?.({ [name]: module });
      return table;
    } catch (error) {
      throw (this.failure = moduleUnavailable(name, error));
    }
  }
}
