// ONNX's backend tests, converted and then judged by their recorded results. By default these are the tests of the
// operators that are spelled out, or that changed after opset 25. ONNXSMITH_OPSETS=all takes every test and more opsets.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Model, OnnxsmithError, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { backendTests, python } from "../support/judges.js";
import { temporaryFolder } from "../support/models.js";

const everything = process.env.ONNXSMITH_OPSETS === "all";
const spelledOut =
  `affine_grid attention blackmanwindow causal_conv celu center_crop_pad expm1 geglu gelu gemm group_norm
  grouped_?matmul hammingwindow hannwindow layer_norm linear_attention log1p logcumsumexp mish mod_ mvn nllloss pack range
  rms_norm rotary sce_ spacetodepth swiglu swish unpack`.split(/\s+/);
const changed = ["bitshift_\\w+_uint(32|64)", "gathernd", "scatter\\w+_(mean|int32)"];
const pattern = `^(?!.*expanded)${everything ? "" : `test_(${[...spelledOut, ...changed].join("|")})`}`;
const opsets = everything ? [29, 26, 23, 21, 18, 13, 11, 10, 7] : [13];
// Some operators are spelled out only for another opset.
const opsetsFor = (name: string) =>
  everything
    ? opsets
    : /scatter/.test(name)
      ? [18]
      : /test_range/.test(name)
        ? [13, 10]
        : /nllloss|sce_|celu/.test(name)
          ? [11]
          : opsets;
// Each case starts a core, which is slow under the sanitizers. An odd stride meets each of a test's four forms in turn.
const strideFor = (name: string) =>
  everything ? 1 : process.env.ONNXSMITH_NATIVE ? 7 : /attention|sce_|nllloss/.test(name) ? 3 : 1;
// What those opsets have no words for.
const beyondReach = /bf16|bfloat16|mean_integer/;

const script = (name: string) => readFileSync(new URL(`../support/${name}.py`, import.meta.url), "utf8");
const ask = (cwd: string, ...words: string[]): unknown =>
  JSON.parse(python(`sys.argv[1:] = ${JSON.stringify(words)}\n${script("judge_opsets")}`, { cwd }));

async function converts(model: Model, version: number): Promise<boolean> {
  try {
    await model.convertOpset({ version });
    return true;
  } catch (error) {
    if (error instanceof OnnxsmithError && error.code === "UNSUPPORTED") return false;
    throw error;
  }
}

test(
  "converted backend tests pass the checker and give their recorded results",
  async () => {
    const folder = temporaryFolder();
    python(script("opset_cases"), { cwd: folder });
    const cases = ask(folder, "prepare", backendTests(), pattern) as { name: string; opset: number }[];
    const refused: string[] = [];
    for (const [index, { name, opset }] of cases.entries()) {
      if (index % strideFor(name) !== 0) continue;
      using model = await openModel(readFileSync(join(folder, `${index}.onnx`)));
      const keep = async (route: string) =>
        writeFileSync(join(folder, `${index}.${route}.onnx`), await model.toBytes());
      for (const version of opsetsFor(name)) {
        if (version === opset) continue;
        if (!(await converts(model, version))) {
          if (!everything && !beyondReach.test(name)) refused.push(name);
          continue;
        }
        await keep(`${version}`);
        if (everything && version < Math.min(opset, 21) && (await converts(model, 21))) {
          await keep(`${version}-21`);
          await model.undo();
        }
        await model.undo();
      }
    }
    const { faults, passed } = ask(folder, "judge") as { faults: string[]; passed: Record<string, number> };
    if (everything) console.log(cases.length, "models;", passed);
    expect({ faults, refused }).toEqual({ faults: [], refused: [] });
    expect(spelledOut.filter((stem) => !cases.some(({ name }) => new RegExp(`^test_${stem}`).test(name)))).toEqual([]);
    expect((passed.none ?? 0) / passed.runtime!).toBeLessThan(0.03);
  },
  everything ? 1_800_000 : undefined,
);
