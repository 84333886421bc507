// Models too large to write as text. Their weights are holes in sparse files, so they take no disk space.
import { closeSync, ftruncateSync, openSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { varint } from "./graph_writer.js";

/** A protobuf field: a varint, or the joined parts as a length-delimited payload. */
export function field(number: number, ...parts: (number | string | Uint8Array)[]): Buffer {
  if (typeof parts[0] === "number") return Buffer.from([...varint(number * 8), ...varint(parts[0])]);
  const payload = Buffer.concat(parts.map((part) => Buffer.from(part as string)));
  return Buffer.concat([fieldHead(number, payload.length), payload]);
}

export function fieldHead(number: number, length: number): Buffer {
  return Buffer.from([...varint(number * 8 + 2), ...varint(length)]);
}

/** A model of IR 9 and opset 18 around the fields of a graph. */
export function modelBytes(...graph: Uint8Array[]): Buffer {
  return Buffer.concat([field(1, 9), field(7, field(2, "g"), ...graph), field(8, field(2, 18))]);
}

const port = (number: number, name: string, size: number) =>
  field(number, field(1, name), field(2, field(1, field(1, 1), field(2, field(1, field(1, size))))));

/**
 * `y = x + w0 + w1 + ...`, with weights of `count` floats in "large.data". Each weight is zero but for its last
 * element, which is its number plus one.
 */
export function writeSparseModel(folder: string, weights: number, count: number): string {
  const data = openSync(join(folder, "large.data"), "w");
  ftruncateSync(data, weights * count * 4);
  const fields = [port(11, "t0", count), port(12, `t${weights}`, count)];
  for (let index = 0; index < weights; index++) {
    writeSync(data, Float32Array.of(index + 1), 0, 4, (index + 1) * count * 4 - 4);
    const entries = { location: "large.data", offset: index * count * 4, length: count * 4 };
    const external = Object.entries(entries).map(([key, value]) => field(13, field(1, key), field(2, String(value))));
    fields.push(field(5, field(1, count), field(2, 1), field(8, `w${index}`), ...external, field(14, 1)));
    fields.push(field(1, field(1, `t${index}`), field(1, `w${index}`), field(2, `t${index + 1}`), field(4, "Add")));
  }
  closeSync(data);
  writeFileSync(join(folder, "large.onnx"), modelBytes(...fields));
  return join(folder, "large.onnx");
}
