// A model's files, held apart from any instance of the core.
import { platform } from "#platform";
import { contentOf, copiedSource } from "../core/plan.js";
import type { DataHandle, Plan, Turn } from "../core/protocol.js";
import { type DataBinding, type ModelFiles, presentFiles, type Source } from "../core/source.js";

/** The planned files as sources that do not depend on the core's instance. The caller releases them. */
export async function freezePlan(turn: Turn, plan: Plan, name: string): Promise<ModelFiles> {
  const frozen: { location: string; source: Source }[] = [];
  try {
    for (const file of plan.files) {
      const copied = copiedSource(turn, file);
      if (copied) platform.retain(copied);
      frozen.push({
        location: file.name,
        source: copied ?? (await platform.freeze(contentOf(turn, plan, file), file.name || name)),
      });
    }
  } catch (error) {
    for (const { source } of frozen) platform.release(source);
    throw error;
  }
  const [model, ...data] = frozen as [(typeof frozen)[number], ...typeof frozen];
  return { name, source: model.source, data };
}

export function releaseFiles(files: ModelFiles): void {
  for (const { source } of presentFiles(files)) platform.release(source);
}

export function lendData(turn: Turn, data: DataBinding[]): DataHandle[] {
  return data.map((binding) =>
    "source" in binding ? { location: binding.location, source: turn.lend(binding.source) } : binding,
  );
}
