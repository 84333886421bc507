// Random edits on random graphs. Every tensor is float[2,2], so any wiring that an edit accepts must give a valid model.
import { type FoundNode, type Model, OnnxsmithError, openModel, type RecipeStep } from "onnxsmith";
import { afterAll, expect, test } from "vitest";
import { expectSameResults, type Feeds, floats, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, randomNumbers, weight } from "../support/models.js";
import { checkerFailures, flag } from "../support/surgery.js";

const seeds = Array.from({ length: Number(process.env.ONNXSMITH_SEEDS ?? 12) }, (_, index) => index + 1);
const editsPerGraph = 25;
const unary = ["Neg", "Tanh", "Abs", "Softsign"];
const binary = ["Add", "Sub", "Max", "MatMul", "Gemm"];

class Dice {
  readonly #numbers: number[];
  #names = 0;

  constructor(seed: number) {
    this.#numbers = randomNumbers(4000, seed * 7919);
  }

  below(count: number): number {
    return Math.floor(((this.#numbers.pop()! + 1) / 2) * count) % count;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }

  name(): string {
    return `v${this.#names++}`;
  }
}

/** Nodes in ONNX text, some unnamed, and the name of the last result. */
function randomBody(dice: Dice, outer: string[], depth: number, calls: boolean): [string, string] {
  const visible = [...outer];
  const lines = Array.from({ length: depth === 0 ? 6 : 3 }, () => {
    const [result, a, b] = [dice.name(), dice.pick(visible.slice(-2)), dice.pick(visible)];
    const branch = (): string => {
      const [body, last] = randomBody(dice, visible, depth + 1, calls);
      return `${dice.name()} () => (float[2,2] ${last}) { ${body} }`;
    };
    const loop = (): string => {
      const [step, more, again, state] = [dice.name(), dice.name(), dice.name(), dice.name()];
      const [body, last] = randomBody(dice, [...visible, state], depth + 1, calls);
      const ports = `(int64 ${step}, bool ${more}, float[2,2] ${state}) => (bool ${again}, float[2,2] ${last})`;
      return `Loop(steps, "", ${a}) <body = ${dice.name()} ${ports} { ${again} = Identity(${more}) ${body} }>`;
    };
    const operation = dice.pick([
      () => `${dice.pick(unary)}(${a})`,
      () => `${dice.pick(binary)}(${a}, ${b})`,
      () => `LeakyRelu<alpha = 0.5>(${a})`,
      ...(calls ? [() => `MatMul(${a}, w)`, () => `local.F(${a}, ${b})`] : []),
      ...(calls && depth < 2 ? [() => `If(flag) <then_branch = ${branch()}, else_branch = ${branch()}>`, loop] : []),
    ])();
    visible.push(result);
    return `${dice.below(2) === 0 ? `[n_${result}] ` : ""}${result} = ${operation}`;
  });
  return [lines.join("\n"), visible.at(-1)!];
}

function randomModel(dice: Dice): Promise<Model> {
  const [main, result] = randomBody(dice, ["w", "x"], 0, true);
  const [body, last] = randomBody(dice, ["p", "q"], 1, false);
  const opset = dice.pick([12, 18]);
  return modelFrom(`<ir_version: 9, opset_import: ["": ${opset}, "local": 1]>
    g (float[2,2] x, bool flag) => (float[2,2] ${result}) <${weight("w", [2, 2])}, int64 steps = {2}> { ${main} }
    <domain: "local", opset_import: ["": ${opset}]> F (p, q) => (${last}) { ${body} }`);
}

/** Steps that keep the results, and those that need not. `node` and `other` read and make float[2,2]. */
function randomStep(dice: Dice, node: FoundNode, other: FoundNode): { step: RecipeStep; keepsResults: boolean } {
  const [at, value, scope] = [node.reference, node.outputs[0]!, node.scope];
  const keeping: RecipeStep[] = [
    { op: "renameNode", node: at, to: dice.name() },
    { op: "nameNodes" },
    { op: "prefixNames", prefix: "p/", kinds: ["values", "nodes"] },
    { op: "insertNode", after: at, opType: "Identity" },
    { op: "addNode", opType: dice.pick(unary), inputs: [value], scope },
    { op: "insertTransposePair", node: at, permBefore: [0, 1], input: 0 },
    { op: "insertSlicesConcat", after: other.reference, before: at, sliceAxis: dice.below(2), count: 2, size: 1 },
    { op: dice.pick(["matmulToConv", "matmulToEinsum", "gemmToConv"]) },
    { op: "addOutput", name: value, scope },
    { op: "clean" },
  ];
  const changing: RecipeStep[] = [
    { op: "insertNode", before: at, index: 0, opType: dice.pick(binary), inputs: other.outputs },
    { op: "replaceNode", node: at, with: [dice.pick(unary), { opType: "Elu", attributes: { alpha: 2 } }], prune: true },
    { op: "removeNodes", nodes: [at, other.reference], prune: dice.below(2) === 0 },
    { op: "removeNodes", nodes: [at], input: 0 },
    { op: "removeNodes", nodes: [at], reconnect: false },
    { op: "connect", from: other.reference, to: at },
    { op: "connect", from: other.reference, to: at, prune: true },
    { op: "connectOutput", name: value, from: other.reference, scope },
    { op: "setAttribute", node: at, name: "alpha", value: dice.below(3) },
    { op: "renameNodeOutput", node: at, to: dice.pick([dice.name(), other.outputs[0]!]) },
    { op: "addInput", name: value, scope, dtype: "float32", shape: [2, 2] },
    { op: "setConstant", name: "w", values: dice.below(3) },
    { op: "stripWeights", threshold: 3, useRange: dice.below(2) === 0 },
  ];
  const step = dice.pick([...keeping, ...changing]);
  return { step, keepsResults: keeping.includes(step) };
}

async function editableNodes(model: Model): Promise<FoundNode[]> {
  const kinds = [...unary, ...binary, "LeakyRelu", "Elu", "Einsum", "F"];
  return (await model.findNodes()).nodes.filter(({ opType }) => kinds.includes(opType));
}

/** The use lists must be those that the nodes' own inputs imply. */
async function expectUseListsInStep(model: Model): Promise<void> {
  const { nodes } = await model.findNodes();
  const { scopes } = await model.listScopes();
  const parents = new Map(scopes.map(({ scope, parent }) => [JSON.stringify(scope), JSON.stringify(parent)]));
  const encloses = (outer: string, inner: string | undefined): boolean =>
    inner !== undefined && (inner === outer || encloses(outer, parents.get(inner)));
  const key = (node: FoundNode, index: number): string => `${node.outputs[0]}#${index}`;
  for (const node of nodes) {
    const name = node.outputs[0]!;
    const { producer, consumers } = await model.getValue({ name, scope: node.scope });
    const within = nodes.filter(({ scope }) => encloses(JSON.stringify(node.scope), JSON.stringify(scope)));
    const reads = within.flatMap((reader) =>
      reader.inputs.flatMap((input, index) => (input === name ? [key(reader, index)] : [])),
    );
    expect(producer?.node).toEqual(node);
    expect(consumers.map((use) => key(use.node, use.index)).sort()).toEqual(reads.sort());
  }
}

function feedsFor(condition: boolean): Feeds {
  const matrix = floats([2, 2]);
  return new Proxy({}, { get: (_, name) => (name === "flag" ? flag(condition) : matrix) });
}

const states = new Map<string, Uint8Array>();
const accepted = new Set<string>();

test.each(seeds)("seed %i", async (seed) => {
  const dice = new Dice(seed);
  const model = await randomModel(dice);
  const feeds = feedsFor(seed % 2 === 0);
  const history = [await model.toBytes()];
  let results = await runInOrt(history[0]!, feeds);
  for (let count = 0; count < editsPerGraph; count++) {
    const nodes = await editableNodes(model);
    if (nodes.length === 0) break;
    const node = dice.pick(nodes);
    const feeding = nodes.filter(({ outputs }) => node.inputs.includes(outputs[0]!));
    const { step, keepsResults } = randomStep(
      dice,
      node,
      dice.pick([...nodes.slice(0, 3), dice.pick(nodes), ...feeding, ...feeding]),
    );
    const label = `seed ${seed}, ${JSON.stringify(step)}`;
    const refusal: unknown = await model.apply({ version: 1, steps: [step] }).then(
      () => undefined,
      (error: unknown) => error,
    );
    const bytes = await model.toBytes();
    if (refusal !== undefined) {
      expect(refusal, label).toBeInstanceOf(OnnxsmithError);
      expect(refusal, label).not.toMatchObject({ code: "INTERNAL" });
      expect(bytes, label).toEqual(history.at(-1));
      continue;
    }
    accepted.add(step.op);
    history.push(bytes);
    states.set(label, bytes);
    const before = results;
    results = await runInOrt(bytes, feeds).catch((error: unknown) => expect.fail(`${label}: ${String(error)}`));
    if (keepsResults) expectSameResults(results, before, 1e-3);
  }
  await expectUseListsInStep(model);

  const replayed = closeAfterTest(await openModel(history[0]!));
  await replayed.apply(await model.recipe());
  expect(await replayed.toBytes()).toEqual(history.at(-1));

  for (const bytes of history.slice(0, -1).reverse()) {
    await model.undo();
    expect(await model.toBytes()).toEqual(bytes);
  }
  await expectUseListsInStep(model);
  while (await model.redo());
  expect(await model.toBytes()).toEqual(history.at(-1));
});

afterAll(() => expect(checkerFailures(states)).toEqual([]));

test("the edits were not simply refused", () => {
  expect(accepted.size).toBeGreaterThanOrEqual(18);
  expect(states.size).toBeGreaterThan((seeds.length * editsPerGraph) / 2);
});
