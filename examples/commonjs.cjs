// The package is an ES module, which CommonJS loads with import().
// Usage: node commonjs.cjs MODEL.onnx
async function main() {
  const { openModel } = await import("onnxsmith");
  const model = await openModel(process.argv[2]);
  console.log(`${(await model.info()).nodeCount} nodes`);
  for (const [name, { shape }] of Object.entries(await model.run())) console.log(`${name}: [${shape}]`);
  model.close();
}

main();
