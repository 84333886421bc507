import type { Model } from "onnxsmith";
import { expect } from "vitest";
import { expectSameResults, type Feeds, floats, ort, runInOrt } from "./judges.js";
import { randomNumbers } from "./models.js";

/** The declared dimensions of the model's inputs and outputs, by name. */
export async function declaredShapes(model: Model): Promise<Record<string, unknown>> {
  const { inputs, outputs } = await model.info();
  return Object.fromEntries([...inputs, ...outputs].map(({ name, shape }) => [name, shape]));
}

/** An int64 initializer for ONNX text. */
export function ints(name: string, values: (number | string)[], shape = [values.length]): string {
  return `int64${shape.length > 0 ? `[${shape.join(",")}]` : ""} ${name} = {${values.join(",")}}`;
}

/** Seeded indices from `lowest` up to but not including `limit`. */
export function indices(shape: number[], lowest: number, limit: number, seed = 3): ort.Tensor {
  const numbers = randomNumbers(
    shape.reduce((product, size) => product * size, 1),
    seed * 7919,
  );
  const pick = (number: number) =>
    BigInt(Math.min(limit - 1, lowest + Math.floor(((number + 1) / 2) * (limit - lowest))));
  return new ort.Tensor("int64", BigInt64Array.from(numbers, pick), shape);
}

function stack(items: Feeds[], shapeOf: (name: string, single: readonly number[]) => number[]): Feeds {
  return Object.fromEntries(
    Object.entries(items[0]!).map(([name, { type, dims }]) => {
      const numbers = items.flatMap((item) => Array.from(item[name]!.data as Float32Array, Number));
      const shape = shapeOf(name, dims);
      return [
        name,
        type === "int64" ? new ort.Tensor(type, BigInt64Array.from(numbers, BigInt), shape) : floats(shape, numbers),
      ];
    }),
  );
}

/** Checks that `edited`, given `count` runs' inputs at once, gives what `original` gives for each. */
export async function expectRunsAsBatch(
  edited: Model,
  original: Uint8Array,
  feeds: (seed: number) => Feeds,
  count: number,
): Promise<void> {
  const items = Array.from({ length: count }, (_, index) => feeds(index + 1));
  const results: Feeds[] = [];
  for (const item of items) results.push(await runInOrt(original, item));
  const longer = (_: string, [first, ...rest]: readonly number[]) => [first! * count, ...rest];
  const actual = await runInOrt(edited, stack(items, longer));
  // An output whose batch axis was squeezed away gets it back.
  const shapeOf = (name: string, single: readonly number[]) =>
    actual[name]!.dims.length > single.length ? [count, ...single] : longer(name, single);
  expect(Object.keys(actual)).toEqual(Object.keys(results[0]!));
  expectSameResults(actual, stack(results, shapeOf));
}
