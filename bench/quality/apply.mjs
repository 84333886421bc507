// Applies many recipes in one process. Reads [[input, output, steps], ...]; prints each one's error code, or null.
import { readFileSync } from "node:fs";
import { OnnxsmithError, openModel } from "onnxsmith";

const codes = [];
for (const [input, output, steps] of JSON.parse(readFileSync(0, "utf8"))) {
  const model = await openModel(input);
  try {
    await model.apply({ version: 1, steps });
    await model.save(output);
    codes.push(null);
  } catch (error) {
    if (!(error instanceof OnnxsmithError) || ["CRASHED", "INTERNAL", "MODULE_UNAVAILABLE"].includes(error.code))
      throw error;
    codes.push(error.code);
  } finally {
    model.close();
  }
}
console.log(JSON.stringify(codes));
