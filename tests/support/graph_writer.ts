// Writes TensorFlow GraphDefs, field by field, so that no test needs TensorFlow.

export const DT = { float: 1, double: 2, int32: 3, uint8: 4, string: 7, int64: 9, bool: 10, quint8: 12, half: 19 };

export type Bytes = Buffer;

export function varint(value: number | bigint): Bytes {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

export const int = (field: number, value: number | bigint): Bytes => Buffer.concat([varint(field * 8), varint(value)]);

export const float = (field: number, value: number): Bytes =>
  Buffer.concat([varint(field * 8 + 5), raw(new Float32Array([value]))]);

export const raw = (array: ArrayBufferView): Bytes => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

/** A string, bytes, or a message made of these fields. */
export function nested(field: number, ...parts: (Bytes | string)[]): Bytes {
  const payload = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint(field * 8 + 2), varint(payload.length), payload]);
}

const dims = (shape: number[] | null): Bytes[] => (shape ? shape.map((size) => nested(2, int(1, size))) : [int(3, 1)]);

/** Encoded AttrValues, for the kinds that a plain JavaScript value does not tell. */
export const attr = {
  float: (value: number) => float(4, value),
  type: (dtype: number) => int(6, dtype),
  shape: (shape: number[] | null) => nested(7, ...dims(shape)),
  tensor: (dtype: number, shape: number[], ...data: Bytes[]) =>
    nested(8, int(1, dtype), nested(2, ...dims(shape)), ...data),
  func: (name: string) => nested(10, nested(1, name)),
};

export type Attrs = Record<string, Bytes | string | number | boolean | number[]>;

function attrValue(value: Attrs[string]): Bytes {
  if (typeof value === "string") return nested(2, value);
  if (typeof value === "number") return int(3, value);
  if (typeof value === "boolean") return int(5, Number(value));
  return Array.isArray(value) ? nested(1, nested(3, ...value.map(varint))) : value;
}

export function nodeDef(name: string, op: string, inputs: string[], attrs: Attrs = {}): Bytes {
  return Buffer.concat([
    nested(1, name),
    nested(2, op),
    ...inputs.map((input) => nested(3, input)),
    ...Object.entries(attrs).map(([key, value]) => nested(5, nested(1, key), nested(2, attrValue(value)))),
  ]);
}

/** Each method that adds a node returns its name. */
export class GraphWriter {
  private readonly fields: Bytes[] = [nested(4, int(1, 1000))];

  named(name: string, op: string, inputs: string[] = [], attrs: Attrs = {}): string {
    this.fields.push(nested(1, nodeDef(name, op, inputs, attrs)));
    return name;
  }

  op(op: string, inputs: string[], attrs: Attrs = {}): string {
    return this.named(`${op}_${this.fields.length}`, op, inputs, attrs);
  }

  input(name: string, shape: number[] | null, dtype = DT.float): string {
    return this.named(name, "Placeholder", [], { dtype: attr.type(dtype), shape: attr.shape(shape) });
  }

  constant(dtype: number, shape: number[], ...data: Bytes[]): string {
    return this.op("Const", [], { dtype: attr.type(dtype), value: attr.tensor(dtype, shape, ...data) });
  }

  floats({ shape, data }: { shape: number[]; data: number[] }): string {
    return this.constant(DT.float, shape, nested(4, raw(new Float32Array(data))));
  }

  scalar(value: number): string {
    return this.constant(DT.float, [], float(5, value));
  }

  /** An int32 scalar, list or table. */
  ints(values: number | number[] | number[][]): string {
    const shape: number[] = [];
    for (let level: unknown = values; Array.isArray(level); level = level[0]) shape.push(level.length);
    return this.constant(DT.int32, shape, ...[values].flat(2).map((value) => int(7, value)));
  }

  /** Its one result is `result`, in the form "node:output:0". */
  function(name: string, inputs: string[], nodes: Bytes[], result: string): void {
    const signature = [
      nested(1, name),
      ...inputs.map((input) => nested(2, nested(1, input))),
      nested(3, nested(1, "y")),
    ];
    const body = nodes.map((node) => nested(3, node));
    this.fields.push(
      nested(2, nested(1, nested(1, ...signature), ...body, nested(4, nested(1, "y"), nested(2, result)))),
    );
  }

  bytes(): Uint8Array {
    return Buffer.concat(this.fields);
  }
}
