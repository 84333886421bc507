// The model behind "Try an example", in ONNX's text syntax: a small image classifier with made-up weights. It has what
// the editor is for: a batch of 1 baked into a Reshape, normalizations to fold, and a reshaped weight to clean.

/** Roughly normal numbers, the same in every build. */
function seededNumbers() {
  let state = 1;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  return () => uniform() + uniform() + uniform() + uniform() - 2;
}

export function exampleModelText() {
  const random = seededNumbers();
  /** @type {string[]} */
  const weights = [];
  /** @type {string[]} */
  const nodes = [];

  /** @type {(name: string, shape: number[], spread: number, centre?: number) => string} */
  function weight(name, shape, spread, centre = 0) {
    const length = shape.reduce((product, size) => product * size);
    const values = Array.from({ length }, () => (centre + spread * random()).toFixed(5));
    weights.push(`float[${shape}] "${name}" = {${values}}`);
    return name;
  }

  /** @type {(scope: string, opType: string, inputs: string[], attributes?: string, output?: string) => string} */
  function node(scope, opType, inputs, attributes = "", output = `${scope}_${opType.toLowerCase()}`) {
    nodes.push(`["/${scope}/${opType}"] "${output}" = ${opType} ${attributes} (${inputs.map((name) => `"${name}"`)})`);
    return output;
  }

  /** @type {(scope: string, input: string, sizes: [number, number, number], stride?: number) => string} */
  function convolution(scope, input, [outputs, inputs, side], stride = 1) {
    const kernel = weight(`${scope}.weight`, [outputs, inputs, side, side], 2.4 / Math.sqrt(inputs * side * side));
    const attributes = `<pads = [${Array(4).fill((side - 1) / 2)}], strides = [${stride}, ${stride}]>`;
    return node(scope, "Conv", [input, kernel, weight(`${scope}.bias`, [outputs], 0.1)], attributes);
  }

  /** @type {(scope: string, input: string, channels: number) => string} */
  function normalization(scope, input, channels) {
    const centres = Object.entries({ scale: 1, shift: 0, mean: 0, variance: 1 });
    const parameters = centres.map(([name, centre]) => weight(`${scope}.${name}`, [channels], 0.15, centre));
    return node(scope, "BatchNormalization", [input, ...parameters], "", `${scope}_norm`);
  }

  const stem = node("stem", "Relu", [normalization("stem", convolution("stem", "image", [16, 3, 3], 2), 16)]);
  const narrow = node("narrow", "Relu", [convolution("narrow", stem, [8, 16, 1])]);
  const wide = node("wide", "Relu", [convolution("wide", stem, [8, 16, 3])]);
  const joined = node("block", "Concat", [wide, narrow], "<axis = 1>");
  const block = node("block", "Add", [joined, stem]);
  const pooled = node("head", "MaxPool", [block], "<kernel_shape = [4, 4], strides = [4, 4]>");
  weights.push('int64[2] "head.flat_shape" = {1, 256}', 'int64[2] "classifier.shape" = {256, 10}');
  weights.push('float "temperature" = {1.0}');
  const features = node("head", "Reshape", [pooled, "head.flat_shape"], "", "features");
  const matrix = node("classifier", "Reshape", [weight("classifier.weight", [16, 4, 4, 10], 0.05), "classifier.shape"]);
  const logits = node("classifier", "MatMul", [features, matrix], "", "logits");
  node("classifier", "Softmax", [node("classifier", "Div", [logits, "temperature"])], "", "probabilities");

  return `<ir_version: 9, opset_import: ["": 18], producer_name: "onnxsmith", doc_string: "An example, with made-up weights">
example (float[1,3,32,32] image) => (float[1,10] probabilities)
<${weights.join(",\n")}>
{
${nodes.join("\n")}
}
`;
}
