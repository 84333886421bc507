import createModule from "#core";
import { host } from "#host";
import { type Failure, messageOf, OnnxsmithError, toFailure } from "../errors.js";
import { ModuleLoader, type OnLoad } from "./modules.js";
import type { Answer, Core, Envelope, Listeners } from "./protocol.js";
import { readReply } from "./reply.js";
import type { Source } from "./source.js";

const decoder = new TextDecoder();

/** An exception must not pass through the core. */
function failureOf(action: () => void): Failure | undefined {
  try {
    action();
    return undefined;
  } catch (error) {
    return toFailure(error, "IO");
  }
}

export type Instance = (envelope: Envelope, listeners: Listeners) => Answer;

/** One wasm instance. After it throws CRASHED or MODULE_UNAVAILABLE it must not be used again. */
export async function instantiate(core: Core, onLoad?: OnLoad): Promise<Instance> {
  const loader = new ModuleLoader(core, onLoad);
  const glue = await new Promise<Awaited<ReturnType<typeof createModule>>>((resolve, reject) => {
    createModule({
      instantiateWasm(imports, receive) {
        loader.instantiate(imports).then(receive, reject);
        return {};
      },
      locateFile: (name) => name,
      printErr: () => undefined,
    }).then(resolve, reject);
  });
  const sources = new Map<number, Source>();
  let current: Listeners | undefined;
  let lastProgress = 0;
  const service = new glue.Core({
    read: (id, offset, target) =>
      failureOf(() => {
        const source = sources.get(id);
        if (!source) throw new Error("The core asked for a file that is closed.");
        host.read(source, offset, target);
      }),
    write: (bytes) => failureOf(() => current?.write(new Uint8Array(bytes))),
    progress(activity, done, total) {
      if (performance.now() - lastProgress < 100) return;
      lastProgress = performance.now();
      failureOf(() => current?.progress({ activity: decoder.decode(activity), done, total }));
    },
  });

  return ({ request, added, dropped }, listeners) => {
    for (const id of dropped) sources.delete(id);
    for (const [id, source] of added) sources.set(id, source);
    current = listeners;
    lastProgress = performance.now();
    let views: Uint8Array[];
    try {
      views = service.handle(new TextEncoder().encode(request));
    } catch (error) {
      if (loader.failure) throw loader.failure;
      throw new OnnxsmithError("CRASHED", `The core failed on this input (${messageOf(error)}). Nothing was changed.`, {
        cause: error,
      });
    } finally {
      current = undefined;
    }
    return { value: readReply(views), heapBytes: views[0]?.buffer.byteLength ?? 0 };
  };
}
