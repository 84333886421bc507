// For tables of small models that an edit must rewrite without changing their results.
import type { Model } from "onnxsmith";
import { afterAll, expect } from "vitest";
import { type Feeds, floats, ort } from "./judges.js";
import { checkerFailures } from "./surgery.js";

/** Feeds for the float and bool inputs of a graph in ONNX text. N is 2, and any other symbol 5. */
export function feedsFor(text: string): Feeds {
  const signature = /\bg \((.*?)\) =>/s.exec(text)![1]!;
  const feeds: Feeds = {};
  for (const [index, [, type, sizes, name]] of [...signature.matchAll(/(\w+)(?:\[(.*?)\])? (\w+)/g)].entries()) {
    const shape = sizes?.split(",").map((size) => (size === "N" ? 2 : /^\d+$/.test(size) ? Number(size) : 5)) ?? [];
    feeds[name!] = type === "bool" ? new ort.Tensor("bool", [true], shape) : floats(shape, undefined, index + 3);
  }
  return feeds;
}

/** The operators of every scope but Constant, sorted, with repeats. */
export async function operatorsOf(model: Model): Promise<string> {
  const { operators } = await model.simplify({ passes: ["unused"] });
  await model.undo();
  return operators
    .filter(({ opType }) => opType !== "Constant")
    .flatMap(({ opType, before }) => Array<string>(before).fill(opType))
    .join(" ");
}

/** Gives a function that keeps a model for ONNX's checker, which sees them all in one process when the file's tests end. */
export function checkerQueue(): (name: string, model: Model) => Promise<void> {
  const models = new Map<string, Uint8Array>();
  afterAll(() => expect(checkerFailures(models)).toEqual([]));
  return async (name, model) => void models.set(name, await model.toBytes());
}
