import { runUtility } from "../calls.js";
import { Queue } from "../core/queue.js";
import type { Model } from "../model.js";
import type { Dim } from "../types.js";
import { ask } from "./ask.js";
import { SeqType } from "./dtypes.js";
import type { OnnxMessage } from "./types.js";

export type OnnxShape = (number | string)[] | null;

export interface ValueInfo extends OnnxMessage {
  name: string;
  shape: OnnxShape;
}

export function addPortToName(name: string, port = 0): Promise<string> {
  return ask("tfAddPort", { name, port });
}

/** Makes unique names for one model. Its calls run one after another. */
export class NameCounter {
  #last = 1;
  readonly #calls = new Queue();

  /** Moves past every `__<n>` that ends the name of one of the model's nodes or values, in any scope. */
  initialize(model: Model): Promise<void> {
    return this.#calls.run(async () => {
      const { value } = await model.query<{ value: number }>("tfHighestSuffix");
      this.#last = Math.max(this.#last, value);
    });
  }

  /** `<name>__<n>`, counting from 2. */
  async setName(name: string): Promise<string> {
    return (await this.#count<{ value: string }>("tfSetName", { name })).value;
  }

  /** Each -1 becomes a fresh symbol `unk__<n>`. */
  async makeOnnxShape(shape: readonly Dim[] | null): Promise<OnnxShape> {
    return (await this.#count<{ value: OnnxShape }>("tfOnnxShape", { shape })).value;
  }

  /** Describes an input or output. `elemType` is ONNX's number, and null leaves it undefined. */
  async makeValueInfo(
    name: string,
    elemType: number | SeqType | null,
    shape: readonly Dim[] | null,
    { docString }: { docString?: string } = {},
  ): Promise<ValueInfo> {
    const sequence = elemType instanceof SeqType;
    const args = { name, shape, docString, sequence, elemType: sequence ? elemType.dtype : (elemType ?? 0) };
    const { value, encoded } = await this.#count<{ value: OnnxShape; encoded: Uint8Array }>("tfValueInfo", args);
    return { type: "ValueInfoProto", name, shape: value, encoded };
  }

  #count<Result>(utility: string, args: object): Promise<Result> {
    return this.#calls.run(async () => {
      const { result } = await runUtility<Result & { last: number }>(utility, { ...args, last: this.#last });
      this.#last = result.last;
      return result;
    });
  }
}
