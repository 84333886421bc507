// Node 20 has no Float16Array, so 16-bit floats are held as their bits.

const SIGN = 0x8000;
const INFINITY = 0x7c00;
const NAN = 0x7e00;

function decodeOne(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
  const magnitude = exponent < 31 ? finite : fraction === 0 ? Infinity : NaN;
  return bits & SIGN ? -magnitude : magnitude;
}

let table: Float32Array | undefined;

export function decodeFloat16(bits: Uint16Array): Float32Array {
  table ??= Float32Array.from({ length: 1 << 16 }, (_, pattern) => decodeOne(pattern));
  const numbers = new Float32Array(bits.length);
  for (let index = 0; index < bits.length; index++) numbers[index] = table[bits[index]!]!;
  return numbers;
}

/** Rounds to the nearest, and a tie to the even one. */
export function encodeFloat16(number: number): number {
  if (Number.isNaN(number)) return NAN;
  const sign = number < 0 || Object.is(number, -0) ? SIGN : 0;
  const magnitude = Math.abs(number);
  if (magnitude >= 65520) return sign | INFINITY;
  const exponent = Math.max(-14, Math.floor(Math.log2(magnitude)));
  const steps = magnitude * 2 ** (10 - exponent);
  const rounded = Math.round(steps) - (steps % 2 === 0.5 ? 1 : 0);
  // A fraction that rounds up to 2048 carries into the exponent.
  return sign | (((exponent + 14) << 10) + rounded);
}
