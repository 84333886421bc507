import createModule from "#core";
import { host } from "#host";
import { type Failure, fromFailure, messageOf, OnnxsmithError, toFailure } from "../errors.js";
import type { ElementType } from "../types.js";
import type { Answer, Core, Envelope, Listeners } from "./protocol.js";
import type { Source } from "./source.js";
import { typedArrayOf } from "./typed_arrays.js";

// See src/editor/reply.h.
type Patch = { path: (string | number)[] } & (
  { bigint: string } | { number: string } | { buffer: number; dtype: ElementType }
);
type Reply = { value: unknown; patches: Patch[] } | { error: Failure };

const decoder = new TextDecoder();

function patchedValue(patch: Patch, buffers: Uint8Array[]): unknown {
  if ("bigint" in patch) return BigInt(patch.bigint);
  if ("number" in patch) return Number(patch.number);
  return typedArrayOf(patch.dtype, new Uint8Array(buffers[patch.buffer] ?? []).buffer);
}

function readReply([json, ...buffers]: Uint8Array[]): unknown {
  const reply = JSON.parse(decoder.decode(json)) as Reply;
  if ("error" in reply) throw fromFailure(reply.error);
  for (const patch of reply.patches) {
    const path = ["value", ...patch.path];
    const key = path.pop() ?? "";
    let holder = reply as unknown as Record<string, unknown>;
    for (const step of path) holder = holder[step] as Record<string, unknown>;
    holder[key] = patchedValue(patch, buffers);
  }
  return reply.value;
}

/** An exception must not pass through the core. */
function failureOf(action: () => void): Failure | undefined {
  try {
    action();
    return undefined;
  } catch (error) {
    return toFailure(error, "IO");
  }
}

/** See scripts/lib/split.mjs. Until the extras are loaded, a placeholder stands in the table for each of their functions. */
async function instantiateParts({ module, extras }: Core, imports: WebAssembly.Imports): Promise<WebAssembly.Instance> {
  let loaded = false;
  const placeholder = new Proxy<WebAssembly.ModuleImports>(
    {},
    {
      get:
        (_, slot) =>
        (...args: unknown[]): unknown => {
          if (!loaded) new WebAssembly.Instance(host.compileNow(extras), { primary: instance.exports });
          loaded = true;
          // The split adds a table of its own, after Emscripten's.
          const table = Object.values(instance.exports).findLast((item) => item instanceof WebAssembly.Table);
          return (table?.get(Number(slot)) as (...args: unknown[]) => unknown)(...args);
        },
    },
  );
  const instance = await WebAssembly.instantiate(module, { ...imports, placeholder });
  return instance;
}

export type Instance = (envelope: Envelope, listeners: Listeners) => Answer;

/** One wasm instance. After it throws CRASHED it must not be used again. */
export async function instantiate(core: Core): Promise<Instance> {
  const glue = await new Promise<Awaited<ReturnType<typeof createModule>>>((resolve, reject) => {
    createModule({
      instantiateWasm(imports, receive) {
        instantiateParts(core, imports).then(receive, reject);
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
      throw new OnnxsmithError("CRASHED", `The core failed on this input (${messageOf(error)}). Nothing was changed.`, {
        cause: error,
      });
    } finally {
      current = undefined;
    }
    return { value: readReply(views), heapBytes: views[0]?.buffer.byteLength ?? 0 };
  };
}
