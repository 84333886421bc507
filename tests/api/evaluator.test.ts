// The evaluator against ONNX's backend node tests: each test's inputs become initializers, and folding must give its outputs.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { backendTests, python } from "../support/judges.js";
import { temporaryFolder } from "../support/models.js";

const manual = readFileSync(new URL("../../docs/simplify.md", import.meta.url), "utf8");
const claimed = manual.match(/^> .*/gm)!.flatMap((line) => line.match(/\w+/g)!);

const prelude = `
import json, pathlib
from onnx.numpy_helper import to_array
tests = pathlib.Path(${JSON.stringify(backendTests())}) / "node"
def recorded(name, side, index): return onnx.load_tensor(tests / name / "test_data_set_0" / f"{side}_{index}.pb")
`;

// Models of many tests each, since opening one costs more than folding it.
const freeze = `${prelude}
claimed, models = json.load(sys.stdin), {}
for folder in sorted(tests.iterdir()):
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    if len(graph.node) != 1 or graph.node[0].op_type not in claimed: continue
    if not all(value.type.HasField("tensor_type") for value in graph.input): continue
    for index, value in enumerate(graph.input):
        graph.initializer.append(recorded(folder.name, "input", index))
        graph.initializer[-1].name = value.name
    for index, value in enumerate(graph.output): value.doc_string = f"{folder.name} {index} {graph.node[0].op_type}"
    del graph.input[:]
    model.ir_version = onnx.IR_VERSION
    model.opset_import[0].version = max(9, model.opset_import[0].version) # Older Constants hold only floats.
    model = onnx.compose.add_prefix(model, folder.name + "/")
    whole = models.setdefault(model.opset_import[0].version, model)
    if whole is not model: whole.graph.MergeFrom(model.graph)
for opset, model in models.items(): onnx.save(model, f"{opset}.onnx")
print(json.dumps(list(models)))`;

const compare = `${prelude}
folded, kept, wrong = set(), [], []
for file in pathlib.Path().glob("*.onnx"):
    graph = onnx.load(file).graph
    constants = {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    for value in graph.output:
        name, index, operator = value.doc_string.split()
        if value.name not in constants:
            kept.append(name)
            continue
        folded.add(operator)
        actual, expected = to_array(constants[value.name]), to_array(recorded(name, "output", index))
        same = actual.shape == expected.shape and actual.dtype == expected.dtype
        if same and expected.dtype.kind in "biuO": same = (actual == expected).all()
        elif same: same = np.allclose(actual.astype("f8"), expected.astype("f8"), rtol=1e-5 if expected.itemsize > 2 else 1e-3, atol=1e-6, equal_nan=True)
        if not same: wrong.append(name)
print(json.dumps({"folded": sorted(folded), "kept": sorted(kept), "wrong": wrong}))`;

test("every operator that the manual lists gives ONNX's recorded results", async () => {
  const cwd = temporaryFolder();
  const opsets = JSON.parse(python(freeze, { cwd, input: Buffer.from(JSON.stringify(claimed)) })) as number[];
  for (const opset of opsets) {
    const path = join(cwd, `${opset}.onnx`);
    using model = await openModel(readFileSync(path));
    await model.simplify({ passes: ["fold"], dequantize: true, maxGrowth: 1e8 });
    writeFileSync(path, await model.toBytes());
  }
  const { folded, kept, wrong } = JSON.parse(python(compare, { cwd })) as Record<string, string[]>;
  expect(wrong).toEqual([]);
  expect(folded).toEqual([...claimed].sort());
  const declined = new RegExp(
    [
      "FLOAT[468]|INT[24]|empty_set|string|scatter.*(add|mul|max|min|mean|duplicate)|pow.*int.._float|range_b?float16",
      "gemm_(high_rank|linear)|mod_float.*fmod_0|negative_pad",
      "resize.*(antialias|symmetric|tf_crop|not_larger|not_smaller|downsample.*(align_corners|pytorch))",
    ].join("|"),
  );
  expect(kept!.filter((name) => !declined.test(name))).toEqual([]);
});
