// Fuses a transformer, exports its variants, and loads each with transformers.js from the local folder.
//   npm install onnxsmith @huggingface/transformers
//   node transformers_js.mjs feature-extraction|text-generation EXPORT_FOLDER OUT_FOLDER [DTYPE...]
// EXPORT_FOLDER holds model.onnx, config.json and the tokenizer's files, as optimum writes them.
import { cpSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { env, pipeline } from "@huggingface/transformers";
import { exportVariants, openModel } from "onnxsmith";

const [task, exported, out, ...dtypes] = process.argv.slice(2);
for (const name of readdirSync(exported)) if (name.endsWith(".json")) cpSync(join(exported, name), join(out, name));
env.allowRemoteModels = false;
env.localModelPath = dirname(resolve(out));

/** An embedding, or the greedy continuation of a prompt. */
async function answerOf(dtype) {
  const run = await pipeline(task, basename(resolve(out)), { dtype });
  const answer =
    task === "text-generation"
      ? (await run("The capital of France is", { max_new_tokens: 12, do_sample: false }))[0].generated_text
      : (await run("A cat sleeps on the warm roof.", { pooling: "mean", normalize: true })).tolist()[0];
  await run.dispose();
  return answer;
}

const model = await openModel(join(exported, "model.onnx"));
await model.save(join(out, "onnx/model.onnx"), { form: "single" });
const original = await answerOf("fp32");
if (task === "text-generation") console.log(`original: ${JSON.stringify(original)}`);

await model.fuse({ operators: "ort" });
const variants = dtypes.length > 0 ? dtypes : undefined;
for await (const { dtype, fileName, model: variant } of exportVariants(model, { variants, measure: false })) {
  await variant.save(join(out, "onnx", fileName), { form: "single" });
  const answer = await answerOf(dtype);
  const cosine = () => answer.reduce((sum, number, index) => sum + number * original[index], 0).toFixed(4);
  console.log(`${dtype}: ${task === "text-generation" ? JSON.stringify(answer) : `cosine ${cosine()}`}`);
}
model.close();
