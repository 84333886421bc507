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
