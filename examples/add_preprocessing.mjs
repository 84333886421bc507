// Puts normalisation in front of an image model that takes float NCHW, so that it takes raw RGB bytes in NHWC.
// Usage: node add_preprocessing.mjs IN.onnx OUT.onnx
import { mergeModels, openModel } from "onnxsmith";

const [input, output] = process.argv.slice(2);
const model = await openModel(input);
const [image] = (await model.info()).inputs;
const [batch, , height, width] = image.shape.map((size) => (typeof size === "number" ? size : "?"));

const text = `<ir_version: 8, opset_import: ["": 13]>
normalize (uint8[${batch},${height},${width},3] rgb) => (float[${batch},3,${height},${width}] normalized)
  <float[3] mean = {123.675, 116.28, 103.53}, float[3] deviation = {58.395, 57.12, 57.375}> {
  floats = Cast<to = 1>(rgb)
  centered = Sub(floats, mean)
  scaled = Div(centered, deviation)
  normalized = Transpose<perm = [0, 3, 1, 2]>(scaled)
}`;
const preprocessing = await openModel(new Blob([text]), { name: "normalize.onnxtxt" });
const merged = await mergeModels([preprocessing, model], { connect: { normalized: image.name } });

for (const [name, { shape }] of Object.entries(await merged.run())) console.log(`${name}: [${shape}]`);
await merged.save(output);
