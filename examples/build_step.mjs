// Replays a recipe, such as one exported from the page, on each new export of a model. A change in results fails the build.
// Usage: node build_step.mjs RECIPE.json IN.onnx OUT.onnx
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { openModel, verify } from "onnxsmith";

const [recipe, input, output] = process.argv.slice(2);
const exported = await openModel(input);
const model = await exported.copy();
const steps = await model.apply(await readFile(recipe, "utf8"), { folder: dirname(recipe) });
for (const change of steps.flatMap((step) => step.changes)) console.log(change);

const report = await verify(exported, model);
if (report.ok) {
  await model.save(output);
} else {
  console.error(report.reason, report.firstDifference ? `It starts at ${report.firstDifference}.` : "");
  process.exitCode = 1;
}
