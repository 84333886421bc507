// NumPy's .npz: a zip of .npy files.
import { unzipSync, zipSync } from "fflate/browser";
import { bytesOf } from "../core/typed_arrays.js";
import { messageOf, OnnxsmithError, quoted } from "../errors.js";
import { callUtility as runUtility } from "../session/calls.js";
import type { TensorData } from "../types.js";

const MOST_BYTES = 2 ** 31;
/** A zip entry must have a date; the same tensors should give the same bytes. */
const FIXED_DATE = new Date(2000, 0, 1);

export async function readNpy(bytes: Uint8Array): Promise<TensorData> {
  return (await runUtility<TensorData>("readNpy", { file: bytes })).result;
}

export async function writeNpy({ dtype, shape, data }: TensorData): Promise<Uint8Array<ArrayBuffer>> {
  const pieces: Uint8Array[] = [];
  if (Array.isArray(data)) {
    await runUtility("stringsToNpy", { strings: data, shape }, { write: (piece) => pieces.push(piece) });
  } else {
    pieces.push((await runUtility<{ header: Uint8Array }>("npyHeader", { dtype, shape })).result.header, bytesOf(data));
  }
  return new Uint8Array(await new Blob(pieces as BlobPart[]).arrayBuffer());
}

function unzip(bytes: Uint8Array): Record<string, Uint8Array> {
  let total = 0;
  const withinLimit = ({ originalSize }: { originalSize: number }): boolean => {
    if ((total += originalSize) <= MOST_BYTES) return true;
    throw new OnnxsmithError("LIMIT", `The .npz file unpacks to more than ${MOST_BYTES / 2 ** 30} GiB.`);
  };
  try {
    return unzipSync(bytes, { filter: withinLimit });
  } catch (error) {
    if (error instanceof OnnxsmithError) throw error;
    throw new OnnxsmithError("BAD_VALUE", `This is not a whole .npz file (${messageOf(error)}).`);
  }
}

export async function readNpz(bytes: Uint8Array): Promise<Record<string, TensorData>> {
  const tensors: [string, TensorData][] = [];
  for (const [entry, content] of Object.entries(unzip(bytes))) {
    const name = entry.replace(/\.npy$/, "");
    try {
      tensors.push([name, await readNpy(content)]);
    } catch (error) {
      if (!(error instanceof OnnxsmithError)) throw error;
      throw new OnnxsmithError(error.code, `The array ${quoted(name)} cannot be read. ${error.message}`);
    }
  }
  return Object.fromEntries(tensors);
}

export async function writeNpz(tensors: Record<string, TensorData>): Promise<Uint8Array<ArrayBuffer>> {
  const entries: [string, Uint8Array][] = [];
  for (const [name, tensor] of Object.entries(tensors)) entries.push([`${name}.npy`, await writeNpy(tensor)]);
  if (entries.reduce((sum, [, content]) => sum + content.length, 0) > MOST_BYTES) {
    throw new OnnxsmithError("LIMIT", `A .npz file holds at most ${MOST_BYTES / 2 ** 30} GiB.`);
  }
  return zipSync(Object.fromEntries(entries), { level: 0, mtime: FIXED_DATE }) as Uint8Array<ArrayBuffer>;
}
