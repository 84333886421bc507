// Inputs of the original that the edited model holds as constants. The original is fed those values.
import type { EditableModel } from "../../editable.js";
import { OnnxsmithError } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import type { CallOptions, RecipeStep, TensorData } from "../../types.js";
import { toFeeds } from "../inputs/given.js";
import { isRunnable } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import type { Both, ValueMap } from "./pairing.js";
import type { Chain } from "./chain.js";

/** Later steps may have folded the constant away, so this one is taken again. */
async function replayed(original: EditableModel, step: RecipeStep, options: CallOptions): Promise<TensorData> {
  const copy = await original.copy(options);
  try {
    await copy.apply({ version: 1, steps: [step] }, options);
    return await copy.getConstant({ name: String(step.name) }, options);
  } finally {
    copy.close();
  }
}

async function freezingSteps({ models }: Chain): Promise<Map<unknown, RecipeStep>> {
  const steps = models.length === 1 ? (await models[0]!.recipe()).steps : [];
  return new Map(steps.filter((step) => step.op === "freezeInput" && !step.scope).map((step) => [step.name, step]));
}

async function frozenValue(
  { original, edited }: Both<Chain>,
  input: RuntimePort,
  step: RecipeStep | undefined,
  options: CallOptions,
): Promise<TensorData | undefined> {
  // Exporters list weights as inputs with a default. A weight that differs must not be handed to the original.
  const holder = original.inputs.has(input.name) ? await edited.holderOf(input.name) : undefined;
  if (holder) return holder.getConstant({ name: input.name }, options);
  return step && replayed(original.models[0]!, step, options);
}

export async function findFrozenInputs(chains: Both<Chain>, map: ValueMap, options: CallOptions): Promise<Feeds> {
  const { original, edited } = chains;
  const steps = await freezingSteps(edited);
  const frozen: Feeds = new Map();
  for (const input of [...original.inputs.values(), ...original.overridable.values()]) {
    const { name } = input;
    if (edited.inputs.has(name) || Object.hasOwn(map, name)) continue;
    try {
      const value = await frozenValue(chains, input, steps.get(name), options);
      if (value && isRunnable(value.dtype)) frozen.set(name, toFeeds([input], { [name]: value }).get(name)!);
    } catch (error) {
      // A constant that does not fit the input is no frozen form of it.
      if (!(error instanceof OnnxsmithError) || error.code === "CANCELLED") throw error;
    }
  }
  return frozen;
}
