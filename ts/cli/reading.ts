import { OnnxsmithError, quoted } from "../errors.js";
import { type Model, openModel } from "../index.js";
import { openFile, read, release } from "../platform/node/files.js";
import { showProgress } from "./output.js";

const mostTextBytes = 256 << 20;

/** Opens the model for the length of `use`. */
export async function withModel<Result>(path: string, use: (model: Model) => Promise<Result>): Promise<Result> {
  const model = await openModel(path, { onProgress: showProgress });
  try {
    return await use(model);
  } finally {
    model.close();
  }
}

/** A recipe, a plan or a list, without its byte order mark. */
export function readTextFile(path: string): string {
  const source = openFile(path);
  try {
    if (source.size > mostTextBytes)
      throw new OnnxsmithError("LIMIT", `${quoted(path)} is larger than ${mostTextBytes >> 20} MiB.`);
    const bytes = new Uint8Array(source.size);
    read(source, 0, bytes);
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    throw error instanceof TypeError
      ? new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} is not UTF-8 text. Save it as UTF-8.`)
      : error;
  } finally {
    release(source);
  }
}
