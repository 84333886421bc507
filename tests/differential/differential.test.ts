// Every operation that should keep results, on small random models, judged by ONNX Runtime and ONNX's full checker.
// ONNXSMITH_SEEDS=FIRST-LAST runs other seeds; ONNXSMITH_KEEP=FOLDER keeps the models of those that fail.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Model, OnnxsmithError, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { toolchain } from "../../scripts/lib/toolchain.mjs";
import { temporaryFolder } from "../support/models.js";

interface Report {
  warnings: string[];
}

interface Made {
  seed: number;
  opset: number;
  sizes: Record<string, number>;
}

const [first = 1, last = 150] = process.env.ONNXSMITH_SEEDS?.split("-").map(Number) ?? [];
const batchSize = 250;
const batches = Array.from({ length: Math.ceil((last - first + 1) / batchSize) }, (_, i) => first + i * batchSize);

const edits: Record<string, (model: Model, made: Made) => Promise<Report>> = {
  simplify: (model) => model.simplify(),
  inferShapes: (model) => model.inferShapes(),
  setSymbols: (model, { sizes }) => model.setSymbols({ values: sizes }).then(() => model.simplify()),
  opsetUp: (model, { seed, opset }) => model.convertOpset({ version: opset + 1 + (seed % (26 - opset)) }),
  opsetDown: (model, { seed, opset }) => model.convertOpset({ version: Math.max(7, opset - 1 - (seed % 12)) }),
  convertToFloat16: (model) => model.convertToFloat16(),
  inlineFunctions: (model) => model.inlineFunctions(),
  products: async (model, { seed }) => {
    await unlessRefused(model.gemmToConv());
    return await (seed % 2 === 0 ? model.matmulToConv() : model.matmulToEinsum());
  },
  tidy: async (model) => {
    const steps = ["clean", "repair", "dedupeInitializers", "removeUnused", "removeShapes", "nameNodes", "sortNodes"];
    const reports = await model.apply({ version: 1, steps: steps.map((op) => ({ op })) });
    return { warnings: reports.flatMap(({ warnings }) => warnings) };
  },
};

function unlessRefused(edit: Promise<Report>): Promise<Report | undefined> {
  return edit.catch((error: unknown) => {
    if (!(error instanceof OnnxsmithError) || ["INTERNAL", "CRASHED"].includes(error.code)) throw error;
    return undefined;
  });
}

function judge<Result>(cwd: string, ...args: (string | number)[]): Result {
  const script = fileURLToPath(new URL("judge.py", import.meta.url));
  const env = { ...process.env, OMP_NUM_THREADS: "1" };
  return JSON.parse(
    execFileSync(toolchain.python, ["-B", script, ...args.map(String)], { cwd, env, encoding: "utf8" }),
  );
}

/** Writes what each edit makes of the model, and gives the faults that show without a run. */
async function writeEdits(folder: string, made: Made): Promise<string[]> {
  const original = readFileSync(join(folder, `${made.seed}.onnx`));
  using model = await openModel(original);
  const errors = (await model.info()).problems.filter(({ severity }) => severity === "error");
  const faults = errors.map(({ message }) => `${made.seed} check: ${message}`);
  for (const [name, edit] of Object.entries(edits)) {
    try {
      const mark = (await unlessRefused(edit(model, made)))?.warnings.length ? ".warned" : "";
      const bytes = await model.toBytes();
      if (!original.equals(bytes)) writeFileSync(join(folder, `${made.seed}.${name}${mark}.onnx`), bytes);
    } catch (error) {
      faults.push(`${made.seed} ${name}: ${String(error)}`);
    }
    while (await model.undo());
  }
  if (!original.equals(await model.toBytes())) faults.push(`${made.seed} undo: the bytes differ`);
  return faults;
}

test.each(batches)("edits keep the results of the random models from seed %i", async (start) => {
  const folder = temporaryFolder();
  const count = Math.min(batchSize, last - start + 1);
  const models = judge<Made[]>(folder, "make", start, count);
  expect(models.length).toBeGreaterThanOrEqual(Math.floor(0.8 * count));
  const faults = [];
  for (const made of models) faults.push(...(await writeEdits(folder, made)));
  const applied = new Set(readdirSync(folder).map((file) => file.split(".")[1]));
  if (count > 100) faults.push(...Object.keys(edits).flatMap((name) => (applied.has(name) ? [] : `${name} never ran`)));
  faults.push(...judge<string[]>(folder, "compare"));
  const kept = process.env.ONNXSMITH_KEEP;
  for (const file of kept ? readdirSync(folder) : []) {
    if (faults.some((fault) => file.startsWith(`${parseInt(fault)}.`)))
      copyFileSync(join(folder, file), join(kept!, file));
  }
  expect(faults).toEqual([]);
});
