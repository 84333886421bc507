// Every rule of src/rules, on its own examples, in each type and in each opset that changes one of its operators.
import { readFileSync } from "node:fs";
import { runUtility } from "onnxsmith";
import { expect, test } from "vitest";
import { python } from "../support/judges.js";

test("both sides of every rule give the same results", async () => {
  const { result } = await runUtility<{ examples: { name: string }[] }>("ruleExamples", {});
  const judge = readFileSync(new URL("../support/judge_rules.py", import.meta.url), "utf8");
  const faults: unknown = JSON.parse(
    python(judge, { input: new TextEncoder().encode(JSON.stringify(result.examples)) }),
  );
  expect(result.examples.length).toBeGreaterThan(20);
  expect(faults).toEqual(Object.fromEntries(result.examples.map(({ name }) => [name, []])));
});
