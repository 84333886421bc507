// For `merge --verify`. A chain connects by name alone, so the models are renamed until that gives the merge's wiring.
import type { MergeReport, Model, RuntimeInterface } from "../../index.js";

type Connection = MergeReport["connections"][number];

interface Member {
  model: Model;
  inputs: string[];
  outputs: string[];
}

/** Tells a model's input or output from its namesakes, and serves as its new name. */
function keyOf(index: number, name: string): string {
  return `${name} of model ${index + 1}`;
}

/** The flag's words, or the items of one list such as ["a_", ""]. */
function prefixesOf(given: unknown): string[] {
  if (typeof given !== "string") return (given ?? []) as string[];
  return (given.match(/"[^"]*"|'[^']*'|[^\s,[\]]+/g) ?? []).map((item) => item.replace(/^(["'])(.*)\1$/s, "$2"));
}

async function prefixed(model: Model, prefix: string | undefined): Promise<Member> {
  if (prefix) await model.prefixNames({ prefix });
  const { inputs, outputs } = await model.query<RuntimeInterface>("runtimeInterface");
  return { model, inputs: inputs.map(({ name }) => name), outputs: outputs.map(({ name }) => name) };
}

/** The outputs that need a name of their own, as `keyOf` gives it. Those of the result have the first claim. */
function clashingOutputs(members: Member[], connections: Connection[]): Set<string> {
  const fed = new Set(connections.map(({ to, input }) => keyOf(to, input)));
  const read = new Set(connections.map(({ from, output }) => keyOf(from, output)));
  const taken = new Set(members.flatMap(({ inputs }, index) => inputs.filter((name) => !fed.has(keyOf(index, name)))));
  const clashing = new Set(
    connections.filter(({ output, input }) => output !== input).map(({ from, output }) => keyOf(from, output)),
  );
  for (const isRead of [false, true]) {
    for (const [index, { inputs, outputs }] of members.entries()) {
      for (const name of outputs) {
        const key = keyOf(index, name);
        if (read.has(key) !== isRead) continue;
        // An input that is handed straight on has one name for both.
        if (inputs.includes(name)) clashing.delete(key);
        else if (taken.has(name)) clashing.add(key);
        else taken.add(name);
      }
    }
  }
  return clashing;
}

/** Edits `models`, which `report` tells the merge of. */
export async function wireAsMerged(models: Model[], report: MergeReport, givenPrefixes: unknown): Promise<void> {
  const prefixes = prefixesOf(givenPrefixes);
  const members: Member[] = [];
  for (const [index, model] of models.entries()) members.push(await prefixed(model, prefixes[index]));
  const connections = report.connections.map(({ from, output, to, input }) => ({
    from,
    output: (prefixes[from] ?? "") + output,
    to,
    input: (prefixes[to] ?? "") + input,
  }));
  const clashing = clashingOutputs(members, connections);
  const newNames = new Map([...clashing].map((key) => [key, key]));
  for (const [index, { model, outputs }] of members.entries()) {
    for (const name of outputs) {
      if (clashing.has(keyOf(index, name))) await model.renameValue({ from: name, to: keyOf(index, name) });
    }
    const received = new Set<string>();
    for (const { from, output, input } of connections.filter(({ to }) => to === index)) {
      let name = newNames.get(keyOf(from, output)) ?? output;
      if (received.has(name)) {
        // Two inputs of one model cannot share a name, so the second gets a copy.
        const source = models[from]!;
        await source.addNode({ opType: "Identity", inputs: [name], outputs: [keyOf(index, input)] });
        await source.addOutput({ name: (name = keyOf(index, input)) });
      }
      received.add(name);
      newNames.set(keyOf(index, input), name);
      if (name !== input) await model.renameValue({ from: input, to: name });
    }
  }
}
