const MODEL_NAME = /\.(onnx|onnxtxt|pb)$/i;
const SAMPLE_NAME = /\.(npz|png|jpe?g|wav)$/i;
const LOOKED_AT_BYTES = 4096;

/** What each of the given files is for. The rest may be a model's data, or what a recipe refers to. */
export interface SortedFiles {
  models: File[];
  recipe: File | undefined;
  arrays: File[];
  /** What a model can run on. */
  samples: File[];
}

async function jsonKind(file: File): Promise<"recipe" | "model" | undefined> {
  const start = await file.slice(0, LOOKED_AT_BYTES).text();
  if (/"steps"\s*:|^\s*\[\s*\{\s*"op"/.test(start)) return "recipe";
  return /"(irVersion|ir_version|graph)"\s*:\s*["{\d]/.test(start) && !start.includes("onnxsmith-split")
    ? "model"
    : undefined;
}

export async function sortFiles(files: File[]): Promise<SortedFiles> {
  const json = files.filter(({ name }) => /\.json$/i.test(name));
  const kinds = await Promise.all(json.map(jsonKind));
  const named = files.filter(({ name }) => MODEL_NAME.test(name));
  const onnx = named.filter(({ name }) => /\.onnx$/i.test(name));
  return {
    // Beside an .onnx file, .pb files are its test data.
    models: onnx.length > 0 ? onnx : [...named, ...json.filter((_, index) => kinds[index] === "model")],
    // One that merely lies in a dropped folder is not asked for.
    recipe: json.find(({ name }, index) => kinds[index] === "recipe" && !name.includes("/")),
    arrays: files.filter(({ name }) => /\.npy$/i.test(name)),
    samples: files.filter(({ name, type }) => SAMPLE_NAME.test(name) || /^(image|audio)\//.test(type)),
  };
}

/** ONNX models begin with their IR version, a number in field 1; a TensorFlow graph has a node there. */
export async function isFrozenGraph(file: File): Promise<boolean> {
  if (/(^|\/)saved_model\.pb$/.test(file.name)) return true;
  return /\.pb$/i.test(file.name) && !(await file.slice(0, 1).text()).startsWith("\x08");
}

/** Text that is no form of a model, such as a README or a configuration. */
export async function isOtherText(file: File): Promise<boolean> {
  const start = await file.slice(0, LOOKED_AT_BYTES).text();
  return !/(?![\t\r\n])\p{Cc}/u.test(start) && !/ir_?version|^node \{|^version https:\/\/git-lfs/i.test(start);
}
