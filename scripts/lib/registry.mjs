import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

/**
 * Asks the built core for its operations.
 * @param {string} glue Emscripten's JavaScript, beside its wasm.
 * @returns {Promise<import("onnxsmith").OperationDeclaration[]>}
 */
export async function readOperations(glue) {
  const { default: createModule } = await import(pathToFileURL(glue).href);
  const module = new WebAssembly.Module(readFileSync(glue.replace(/\.js$/, ".wasm")));
  const { Core } = await createModule({
    locateFile: String,
    instantiateWasm: (/** @type {WebAssembly.Imports} */ imports, /** @type {Function} */ receive) =>
      receive(new WebAssembly.Instance(module, imports)),
  });
  const [json] = new Core({}).handle('{"method": "operations"}');
  const { value, error } = JSON.parse(new TextDecoder().decode(json));
  if (error) throw new Error(error.message);
  return value;
}
