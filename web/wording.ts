// What the page calls operations and their arguments. Those that are not listed go by their own names, in words.
import { operations, respell, type ParameterDeclaration } from "onnxsmith";
import { inWords } from "./format.js";

/** A title, if the name will not do, and further words that people look for it by, the aptest first. */
const OPERATIONS: Record<string, [title: string, keywords: string]> = {
  setDim: ["Change the batch size or another dimension", "dynamic static fixed variable axis symbolic"],
  setShapes: ["Change the shapes of inputs", "resize resolution size height width dynamic static fixed batch length"],
  setSymbols: ["Fix or rename dynamic dimensions", "static batch sequence length symbolic"],
  convertToFloat16: ["Convert to float16", "fp16 f16 half precision shrink smaller compress gpu"],
  convertOpset: ["Change the opset", "upgrade downgrade version ir"],
  simplify: ["", "optimize optimise fold fuse shrink slim onnxsim speed faster"],
  clean: ["", "tidy optimize optimise"],
  removeUnused: ["Remove what is unused", "prune dead dangling unreachable strip delete"],
  removeNodes: ["", "delete prune drop bypass cut"],
  removeOutputs: ["", "delete prune drop"],
  extract: ["Extract a part", "cut crop trim truncate subgraph submodel backbone head prune slice"],
  split: ["", "cut divide partition shard"],
  join: ["", "merge combine concatenate compose chain append"],
  inferShapes: ["", "inference propagate"],
  dedupeInitializers: ["Store equal weights once", "duplicate deduplicate tied transposed embedding share shrink"],
  setConstant: ["Change a constant", "weight initializer parameter bias value edit"],
  stripWeights: ["", "remove anonymize share empty"],
  setDocString: ["Set a description", "comment note"],
  setInputType: ["", "cast dtype uint8 int32 int64"],
  setOutputType: ["", "cast dtype"],
  setInputLayout: ["", "nhwc nchw channels first last transpose"],
  setOutputLayout: ["", "nhwc nchw channels first last transpose"],
  addOutput: ["", "expose intermediate debug probe"],
  freezeInput: ["", "constant fix bake"],
  quantize: ["", "int8 int4 qdq compress shrink smaller"],
  replacePattern: ["Replace a pattern from files", "rewrite rule"],
  fuse: ["Fuse attention and its kin", "transformer optimize optimise llm"],
  lower: ["Rewrite what a target lacks", "lower webgpu coreml tensorrt unsupported decompose"],
  addImageInput: ["", "preprocess normalize mean uint8 pixels letterbox"],
  addPooling: ["", "sentence embedding mean cls normalize"],
  keepLastPosition: ["Keep the last logits only", "position token decoder llm"],
  addTopK: ["Add the top classes as outputs", "topk softmax argmax postprocess"],
  addNms: ["Add non-maximum suppression", "nms yolo boxes detector postprocess"],
  repair: ["", "fix broken invalid error"],
  check: ["", "validate lint errors problems"],
  info: ["", "summary flops macs parameters cost"],
};

/** By "operation.argument", or by the argument alone: a label and perhaps an example. */
const ARGUMENTS: Record<string, [label: string, example?: string]> = {
  allow: ["Allowed operators", "Conv, Relu"],
  allowMixing: ["Even if batch entries then affect each other"],
  allowOps: ["File of allowed operators"],
  atol: ["Absolute tolerance"],
  base64: ["Values in Base64"],
  convertOps: ["Operators to convert anyway", "Softmax"],
  dataIsNchw: ["The data has its channels second"],
  dim: ["New size or name", "8, or a name such as batch"],
  docString: ["Description"],
  dtype: ["Element type"],
  force: ["Skip the checks"],
  fromOutput: ["Which of its outputs"],
  ioType: ["Type of inputs and outputs"],
  irVersion: ["IR version"],
  keepNodes: ["Nodes to keep in float32"],
  keepOps: ["Operators to keep in float32", "Softmax, ReduceSum"],
  maxGrowth: ["Most bytes to add"],
  maxDataSize: ["Largest data file"],
  minSnr: ["Signal to noise"],
  opType: ["Operator", "Relu"],
  perm: ["New order of the axes"],
  permAfter: ["Order of the axes afterwards"],
  permBefore: ["Order of the axes before"],
  prune: ["Remove what this leaves unused"],
  samples: ["Choose inputs"],
  scope: ["Subgraph or function"],
  sizeConstants: ["Numbers that match the old size"],
  toInput: ["Which of its inputs"],
  useRange: ["Fill with a ramp"],
  "addNode.attributes": ["Attributes", "axis=1 keepdims=0"],
  "connect.from": ["Node that feeds"],
  "connect.to": ["Node that reads"],
  "convertOpset.version": ["Opset", "17"],
  "extract.inputs": ["Start at these values"],
  "extract.outputs": ["End at these values"],
  "extract.before": ["Or end before these nodes"],
  "extract.nodes": ["Or keep just these nodes"],
  "join.connect": ["Outputs that feed inputs", "features=x"],
  "prefixNames.prefix": ["Prefix", "encoder/"],
  "renameNode.to": ["New name"],
  "renameValue.from": ["Present name"],
  "renameValue.to": ["New name"],
  "replaceNode.with": ["New operators", '["Sigmoid"]'],
  "setDim.axis": ["Axis (0 is the batch)"],
  "setDim.inputs": ["Only these inputs"],
  "setInputLayout.to": ["New layout", "NHWC"],
  "setInputLayout.from": ["Present layout", "NCHW"],
  "setOutputLayout.to": ["New layout", "NHWC"],
  "setOutputLayout.from": ["Present layout", "NCHW"],
  "setShapes.inputs": ["New shapes of inputs"],
  "setShapes.outputs": ["New shapes of outputs"],
  "setSymbols.values": ["New sizes or names"],
  "split.at": ["Cut at these values"],
  "split.parts": ["Or a number of parts", "2"],
};

const EXAMPLES: Partial<Record<ParameterDeclaration["kind"], string>> = {
  integers: "0, 2, 3, 1",
  strings: "first, second",
  elementType: "float32",
  dim: "8, or a name",
  dims: "1, 3, 224, 224",
  elements: "[1, 2, 3]",
};

export const titleOf = (operation: string): string => OPERATIONS[operation]?.[0] || inWords(operation);

export const keywordsOf = (operation: string): string => `${OPERATIONS[operation]?.[1] ?? ""} ${inWords(operation)}`;

export function wordingOf(operation: string, { name, kind }: ParameterDeclaration) {
  const [label = inWords(name), example = EXAMPLES[kind]] = ARGUMENTS[`${operation}.${name}`] ?? ARGUMENTS[name] ?? [];
  return { label, example };
}

let spellings: Map<string, string> | undefined;

function allSpellings(): Map<string, string> {
  const parameters = operations.flatMap((operation) => operation.parameters.map(({ name }) => name));
  return new Map([
    ...[...parameters, ...Object.keys(ARGUMENTS)].map(
      (name) => [name, `“${ARGUMENTS[name]?.[0] ?? inWords(name)}”`] as const,
    ),
    ...operations.map(({ name }) => [name, `“${titleOf(name)}”`] as const),
  ]);
}

/** A message of the package, with the page's titles and labels in the place of the API's names. */
export const inPageWords = (message: string): string =>
  respell(message, (name) => (spellings ??= allSpellings()).get(name));

const NOT_FETCHED =
  "This part of the page has not been fetched yet, and the server cannot be reached. Your edits are kept: connect, " +
  "and try again or reload.";

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Each browser has its own words for an import() that failed.
  return error instanceof TypeError && /imported module|module script/.test(error.message)
    ? NOT_FETCHED
    : inPageWords(error.message);
}
