import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { backendTests, python } from "../support/judges.js";
import { temporaryFolder } from "../support/models.js";

test("ONNX's test models save byte for byte, and are equal after an edit and its reverse", async () => {
  const paths = readdirSync(backendTests(), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".onnx"))
    .map((path) => join(backendTests(), path));
  expect(paths).toHaveLength(2260);
  const folder = temporaryFolder();
  writeFileSync(join(folder, "paths.json"), JSON.stringify(paths));
  const outputs: string[] = JSON.parse(
    python(
      "import json; print(json.dumps([onnx.load(p).graph.output[0].name for p in json.load(open('paths.json'))]))",
      { cwd: folder },
    ),
  );
  for (const [index, path] of paths.entries()) {
    using model = await openModel(path);
    expect(readFileSync(path).equals(await model.toBytes()), path).toBe(true);
    await model.renameValue({ from: outputs[index]!, to: "another name" });
    await model.renameValue({ from: "another name", to: outputs[index]! });
    writeFileSync(join(folder, `${index}.onnx`), await model.toBytes());
  }
  const code =
    "import json; print([p for i, p in enumerate(json.load(open('paths.json'))) if onnx.load(p) != onnx.load(f'{i}.onnx')])";
  expect(python(code, { cwd: folder }).trim()).toBe("[]");
});
