// Gives a model a dynamic batch size, and saves it only if a batch gives what single runs of the original give.
// Usage: node dynamic_batch.mjs IN.onnx OUT.onnx
import { openModel, verify } from "onnxsmith";

const [input, output] = process.argv.slice(2);
const original = await openModel(input);
const batched = await original.copy();
await batched.setDim({ axis: 0, dim: "batch" });

const report = await verify(original, batched, { sizes: { batch: [1, 4] } });
if (!report.ok) throw new Error(report.reason);
await batched.save(output);
console.log(
  `Saved ${output}. The largest error was ${Math.max(...report.outputs.map((row) => row.maxAbsoluteError))}.`,
);
