import { floats } from "../support/judges.js";
import { weight } from "../support/models.js";

/** Its batch of 1 is baked into the Reshape. */
export const classifier = (scale = "2.0") => `classifier (float[1,2,4,4] x) => (float[1,3] y)
  <${weight("kernel", [2, 2, 3, 3])}, ${weight("matrix", [8, 3], 2)}, int64[2] flat_shape = {1, 8}, float scale = {${scale}}> {
  [conv] convolved = Conv(x, kernel)
  [relu] activated = Relu(convolved)
  [flatten] flat = Reshape(activated, flat_shape)
  [dense] logits = MatMul(flat, matrix)
  [scaling] y = Mul(logits, scale)
}`;

export const images = (batch = 1) => ({ x: floats([batch, 2, 4, 4]) });

/** y = -|x| + relu(x). */
export const FORK = `fork (float[4] x) => (float[4] y) {
  [abs] size = Abs(x)
  [neg] negated = Neg(size)
  [relu] positive = Relu(x)
  [add] y = Add(negated, positive)
}`;

export const forkInput = { x: floats([4], [-2, -1, 1, 3]) };

export const BRANCHES = `<ir_version: 9, opset_import: ["": 18, "local": 1]>
branches (float[4] x, bool flag) => (float[4] y) {
  [choose] chosen = If(flag) <
    then_branch = yes () => (float[4] a) { [squash] a = LeakyRelu<alpha = 0.5>(x) },
    else_branch = no () => (float[4] b) { [flip] b = Neg(x) }>
  [call] y = local.Twice(chosen)
}
<domain: "local", opset_import: ["": 18]>
Twice (value) => (doubled) { [sum] doubled = Add(value, value) }`;

/** Each block has four nodes under one name scope, and reads the mask. */
export function blocks(count: number): string {
  const nodes = Array.from(
    { length: count },
    (_, at) => `
    ["/net/block.${at}/Mul"] scaled${at} = Mul(x${at}, gain${at})
    ["/net/block.${at}/Add"] masked${at} = Add(scaled${at}, mask)
    ["/net/block.${at}/Tanh"] bent${at} = Tanh(masked${at})
    ["/net/block.${at}/Add_1"] x${at + 1} = Add(bent${at}, x${at})`,
  );
  const gains = Array.from({ length: count }, (_, at) => `float gain${at} = {${at}.5}`);
  return `blocks (float[4] x0, float[4] mask) => (float[4] x${count}) <${gains.join(", ")}> {${nodes.join("")}\n}`;
}

/** Residual blocks with no name scopes, whose weights are all prepared at the start of the file. */
export function namelessBlocks(count: number): string {
  const each = (line: (at: number) => string) => Array.from({ length: count }, (_, at) => line(at));
  const weights = each((at) => `w${at} = DequantizeLinear(q${at}, step)`);
  const nodes = each(
    (at) => `m${at} = Mul(x${at}, w${at}) t${at} = Tanh(m${at}) n${at} = Neg(t${at}) x${at + 1} = Add(n${at}, x${at})`,
  );
  return `nameless (float[unk__123,4] x0) => (float[unk__124,4] x${count})
    <float step = {0.5}, ${each((at) => `int8[1] q${at} = {${at}}`).join(", ")}> { ${[...weights, ...nodes].join("\n")} }`;
}
