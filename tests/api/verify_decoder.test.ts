import { verify } from "onnxsmith";
import { expect, test } from "vitest";
import { modelFrom } from "../support/models.js";

const identity = Array.from({ length: 25 }, (_, at) => Number(at % 6 === 0));

/** The next token is the sum of all so far, the position and the mask's length, modulo 5. `fault` may change `sum`. */
const decoder = (fault = "total = Identity(sum)") =>
  modelFrom(`g (int64[1,T] input_ids, int64[1,A] attention_mask, int64[1,T] position_ids, int64[1,P] past_0)
    => (float[1,T,5] logits, int64[1,A] present_0) <float[5,5] table = {${identity.join()}}, int64 five = {5}, int64 many = {4}> {
    present_0 = Concat<axis = 1>(past_0, input_ids)
    tokens = ReduceSum<keepdims = 0>(present_0) length = ReduceSum<keepdims = 0>(attention_mask)
    both = Add(tokens, length) sum = Add(position_ids, both)
    ${fault}
    next = Mod(total, five) logits = Gather(table, next) }`);
const inputs = {
  input_ids: [[1, 2]],
  attention_mask: [[1, 1]],
  position_ids: [[0, 1]],
  past_0: { shape: [1, 0], data: [] },
};

test("a decoder generates with its cache, its mask and its positions", async () => {
  const expected: number[] = [];
  for (const text = [1, 2]; expected.length < 6; text.push(expected.at(-1)!))
    expected.push((text.reduce((sum, token) => sum + token) + 2 * text.length - 1) % 5);
  const model = await decoder();
  expect(await verify(model, model, { inputs, tokens: 6 })).toMatchObject({
    ok: true,
    tokens: { original: expected, edited: expected, partAt: null },
  });
  expect((await verify(model, model, { inputs, tokens: 0 })).tokens).toBeUndefined();
});

test("a fault that shows only in later steps is found, with the token at which the models part", async () => {
  const edited = await decoder("late = Greater(length, many) one = Cast<to = 7>(late) total = Add(sum, one)");
  expect(await verify(await decoder(), edited, { inputs })).toMatchObject({
    verdict: "different",
    reason: expect.stringContaining("at token 4") as string,
    tokens: { partAt: 3 },
  });
});

interface Form {
  ids?: string;
  past?: string;
  present?: string;
  /** The cache's dimensions, with `P` for its length. It has one element for each token. */
  layout?: string[];
  type?: "float" | "float16";
  /** May change `sum`, by what `past_length` and `mask` tell. */
  fault?: string;
}

/** The next token is the sum of all that are not padding, modulo 5. */
function summing(form: Form = {}) {
  const { ids = "input_ids", past = "past_0", present = "present_0", layout = ["batch", "P"], type = "float" } = form;
  const axis = layout.indexOf("P");
  const target = layout.map((size) => (size === "batch" ? 0 : size === "P" ? -1 : 1));
  const grown = layout.map((size) => (size === "P" ? "A" : size));
  return modelFrom(`g (int64[batch,T] ${ids}, int64[batch,A] attention_mask, ${type}[${layout.join()}] ${past})
    => (float[batch,1,5] logits, ${type}[${grown.join()}] ${present}) <float[5,5] table = {${identity.join()}}, int64 five = {5},
    int64[${layout.length}] target = {${target.join()}}, int64[2] flat = {0,-1}, int64[1] one = {1}, int64[1] zero = {0}> {
    numbers = Cast<to = ${type === "float" ? 1 : 10}>(${ids})  laid = Reshape(numbers, target)
    ${present} = Concat<axis = ${axis}>(${past}, laid)  rows = Reshape(${present}, flat)  whole = Cast<to = 7>(rows)
    counted = Mul(whole, attention_mask)  sum = ReduceSum(counted, one)
    past_length = Shape<start = ${axis}, end = ${axis + 1}>(${past})
    ${form.fault ?? "total = Identity(sum)"}
    next = Mod(total, five) logits = Gather(table, next) }`);
}
const faultIf = (test: string) => `${test} extra = Cast<to = 7>(wrong) total = Add(sum, extra)`;
const sizeIs = (size: number) => faultIf(`size = Constant<value_int = ${size}>() wrong = Equal(past_length, size)`);

test.each<Form>([
  { past: "past_key_values_0_key", present: "present_0_key", layout: ["batch", "1", "P", "1"], type: "float16" },
  { ids: "tokens", past: "k_cache_in0", present: "k_cache_out0", layout: ["batch", "1", "1", "P"] },
  { past: "key_cache_0", present: "new_key_cache_0", layout: ["batch", "P", "1"] },
  { present: "cat_4" },
])("a cache is fed back in the form %j", async (form) => {
  const options = { trials: 1 };
  // A trial has 9 tokens in its cache. The prompt has 8 tokens, so only the fourth step has 10.
  expect(await verify(await summing(form), await summing({ ...form, fault: sizeIs(10) }), options)).toMatchObject({
    verdict: "different",
    tokens: { partAt: 3 },
  });
});

test.each([
  ["an empty cache", sizeIs(0)],
  ["padding on the left", faultIf("start = Gather<axis = 1>(attention_mask, zero) wrong = Equal(start, zero)")],
])("a fault that needs %s is found", async (_, fault) => {
  const [original, edited] = [await summing(), await summing({ fault })];
  expect((await verify(original, edited, { tokens: 0 })).verdict).toBe("same");
  expect(await verify(original, edited)).toMatchObject({ verdict: "different", tokens: { partAt: 0 } });
});

test("renamed ports generate too, and the item of the batch that parts is the one reported", async () => {
  const fault = faultIf("size = Constant<value_int = 11>() wrong = Equal(sum, size)");
  const edited = await summing({ ids: "ids", past: "memory", present: "memory_out", fault });
  const inputs = { input_ids: [[0], [4]], attention_mask: [[1], [1]], past_0: { shape: [2, 0], data: [] } };
  expect(await verify(await summing(), edited, { inputs, tokens: 3, minSnr: -100 })).toMatchObject({
    verdict: "same",
    tokens: { original: [4, 3, 1], edited: [4, 3, 2], partAt: 2 },
  });
});

test("a cache that cannot be fed back is named in a note", async () => {
  const model = await summing({ ids: "text" });
  const { tokens, notes } = await verify(model, model);
  expect([tokens, notes]).toEqual([undefined, [expect.stringContaining("The cache was not fed back")]]);
});
