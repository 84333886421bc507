import type { ViewQueries, Model } from "onnxsmith";
import { expect, test } from "vitest";
import { python } from "../support/judges.js";
import { modelFrom } from "../support/models.js";

const ask = <Name extends keyof ViewQueries>(model: Model, name: Name, args: object) =>
  model.query(name, args) as Promise<ViewQueries[Name]>;

test("the inputs and outputs of ONNX Runtime's operators have the names that it gives them", async () => {
  const operators =
    `Attention MultiHeadAttention GroupQueryAttention RotaryEmbedding SkipLayerNormalization Gelu QuickGelu
    SkipSimplifiedLayerNormalization EmbedLayerNormalization FastGelu BiasSplitGelu BiasGelu FusedConv FusedGemm
    FusedMatMul MatMulNBits GatherBlockQuantized DynamicQuantizeMatMul MatMulIntegerToFloat`.split(/\s+/);
  const code = `import json
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema
print(json.dumps({s.name: [[p.name for p in ports][:12] for ports in (s.inputs, s.outputs)]
                  for s in get_all_operator_schema() if s.domain == "com.microsoft"}))`;
  const schemas = JSON.parse(python(code)) as Record<string, [string[], string[]]>;
  const nodes = operators.map((name) => {
    const [inputs, outputs] = schemas[name]!;
    return `${outputs.map((output) => name + output).join()} = com.microsoft.${name}(${inputs.map(() => "x").join()})`;
  });
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
    g (float[4] x) => (float[4] GeluY) { ${nodes.join("\n")} }`);
  for (const opType of operators) {
    const { nodes: found } = await ask(model, "nodesWith", { opType });
    const { inputs, outputs } = await ask(model, "describeNode", { id: found[0]?.id });
    expect([inputs, outputs].map((slots) => slots.map(({ slot }) => slot))).toEqual(schemas[opType]);
  }
});

test("the caches of closed layers share a card, and one that is looked for gets its own", async () => {
  const each = (line: (at: number) => string) => Array.from({ length: 12 }, (_, at) => line(at));
  const layers = each(
    (
      at,
    ) => `["/layer.${at}/Add"] present_${at} = Add(past_${at}, x${at}) ["/layer.${at}/Tanh"] a${at} = Tanh(present_${at})
      ["/layer.${at}/Neg"] b${at} = Neg(a${at}) ["/layer.${at}/Abs"] x${at + 1} = Abs(b${at})`,
  );
  const model = await modelFrom(`g (float[4] x0, float[4] past_99, ${each((at) => `float[4] past_${at}`).join()})
    => (float[4] x12, ${each((at) => `float[4] present_${at}`).join()}) { ${layers.join("\n")} }`);
  const caches = async (args: object) =>
    (await ask(model, "graphView", args)).itemTexts.filter((text, at) => at % 2 === 0 && /^(past|present)/.test(text));
  expect(await caches({})).toEqual(["past_99", "past_0 and 11 more", "present_0 and 11 more"]);
  const { node } = await ask(model, "locate", { name: "past_5" });
  expect(await caches({ reveal: [node] })).toEqual([
    "past_99",
    "past_0 and 10 more",
    "past_5",
    "present_0 and 10 more",
    "present_5",
  ]);
  expect(await caches({ grouped: false })).toHaveLength(25);
});
