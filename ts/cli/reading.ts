import { OnnxsmithError, quoted } from "../errors.js";
import { type Model, openModel } from "../index.js";
import { read, release } from "../platform/node/files.js";
import { openInput } from "../platform/node/inputs.js";
import { showProgress, whileWorking } from "./output.js";

const mostTextBytes = 256 << 20;

/** Opens the models for the length of `use`. */
export function withModels<Result>(
  paths: readonly string[],
  use: (models: Model[]) => Promise<Result>,
): Promise<Result> {
  return whileWorking(async () => {
    const models: Model[] = [];
    try {
      for (const path of paths) models.push(await openModel(path, { onProgress: showProgress }));
      return await use(models);
    } finally {
      for (const model of models) model.close();
    }
  });
}

export function withModel<Result>(path: string, use: (model: Model) => Promise<Result>): Promise<Result> {
  return withModels([path], ([model]) => use(model!));
}

export function readBinaryFile(path: string, mostBytes: number): Uint8Array {
  const source = openInput(path);
  try {
    if (source.size > mostBytes)
      throw new OnnxsmithError("LIMIT", `${quoted(path)} is larger than ${mostBytes / 2 ** 20} MiB.`);
    const bytes = new Uint8Array(source.size);
    read(source, 0, bytes);
    return bytes;
  } finally {
    release(source);
  }
}

/** A recipe, a plan or a list, without its byte order mark. */
export function readTextFile(path: string): string {
  const bytes = readBinaryFile(path, mostTextBytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} is not UTF-8 text. Save it as UTF-8.`);
  }
}
