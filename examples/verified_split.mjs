// Splits a model into parts of about equal weight, and saves them only if the chain computes what the whole does.
// Usage: node verified_split.mjs IN.onnx FOLDER COUNT
import { join } from "node:path";
import { openModel, verify } from "onnxsmith";

const [input, folder, count] = process.argv.slice(2);
const model = await openModel(input);
const parts = await model.split({ parts: Number(count) });

const report = await verify(model, parts, { exact: true });
if (!report.ok) throw new Error(report.reason);
for (const part of parts) {
  const [file] = await part.save(join(folder, part.name));
  console.log(`${file.path}: ${file.size} bytes`);
}
