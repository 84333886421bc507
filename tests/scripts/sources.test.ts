// The rules that the build and the linter hold src/ to.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { layeringFaults } from "../../scripts/lib/layers.mjs";
import { moduleOf } from "../../scripts/lib/modules.mjs";
import { temporaryFolder } from "../support/models.js";

test.each([
  ["graph/node.cpp", '"tensor/tensor.h"', true],
  ["graph/node.cpp", "<onnx/defs/schema.h>", true],
  ["graph/schemas.cpp", '"schema_list.inc"', true],
  ["edits/simplify/passes/fold.cpp", '"edits/simplify/rewriter.h"', true],
  ["edits/new/edit.cpp", '"edits/model/inline_functions.h"', true],
  ["tensor/tensor.cpp", '"graph/node.h"', false],
  ["tensor/tensor.cpp", "<graph/node.h>", false],
  ["tensor/tensor.cpp", '"../graph/node.h"', false],
  ["operators/views.cpp", '"analysis/shapes.h"', false],
  ["edits/common/wiring.cpp", '"edits/model/inline_functions.h"', false],
  ["edits/shapes/set_dim.cpp", '"edits/nodes/node_json.h"', false],
  ["editor/editor.cpp", '"native/files.h"', false],
  ["unplaced/file.cpp", "<vector>", false],
])("%s may include %s: %s", (file, header, allowed) => {
  expect(layeringFaults(file, `// A file.\n#include ${header}\n`)).toHaveLength(allowed ? 0 : 1);
});

test("a folder declares its module or takes its parent's, and one with neither is an error", () => {
  const sources = temporaryFolder();
  for (const [folder, name] of Object.entries({ a: "core\n", "a/b": "extras", wrong: "Two words" })) {
    mkdirSync(join(sources, folder));
    writeFileSync(join(sources, folder, "MODULE"), name);
  }
  expect(["a/x.cpp", "a/c/x.cpp", "a/b/d/x.cpp"].map((file) => moduleOf(file, sources))).toEqual([
    "core",
    "core",
    "extras",
  ]);
  expect(() => moduleOf("new/x.cpp", sources)).toThrow("src/new/MODULE");
  expect(() => moduleOf("wrong/x.cpp", sources)).toThrow("one word");
});
