// `--verify`, for the edits, split and merge.
import type { Command } from "commander";
import { OnnxsmithError } from "../../errors.js";
import { type Model, verify, type VerifyOptions, type VerifyReport } from "../../index.js";
import { printMessage, showProgress } from "../output.js";
import { comparisonOptions, inputOptions } from "./flags.js";
import { readInputFiles } from "./input_files.js";
import { type SampleFlags, sampleOptions, sampleOptionsFrom } from "./sample_flags.js";
import { reportText, verdictText } from "./tables.js";

export interface VerifyFlags extends SampleFlags {
  verify?: boolean;
  atol?: number;
  rtol?: number;
  minSnr?: number;
  minAgreement?: number;
  verifyInputs?: string[];
  verifySizes?: VerifyOptions["sizes"];
  verifyShapes?: VerifyOptions["shapes"];
  verifyRanges?: VerifyOptions["ranges"];
  verifyMap?: VerifyOptions["map"];
}

/** A command that has a use of its own for samples or a ratio adds their flags first. Elsewhere they ask for `--verify`. */
export function addVerifyFlags(command: Command): Command {
  const taken = new Set(command.options.map((option) => option.long));
  command
    .optionsGroup("Verifying:")
    .option("--verify", "Run the model before and after, and write nothing unless the results agree.");
  for (const option of [...comparisonOptions("verify-"), ...inputOptions("verify-"), ...sampleOptions()]) {
    if (!taken.has(option.long)) command.addOption(option.implies({ verify: true }));
  }
  return command;
}

/** Call it before writing. Without `--verify` it does nothing; with it, it throws unless the results agree. */
export async function requireVerified(
  original: readonly Model[],
  edited: readonly Model[],
  flags: VerifyFlags,
  settled: VerifyOptions["inputs"] = {},
): Promise<VerifyReport | undefined> {
  if (!flags.verify) return undefined;
  const { atol, rtol, verifySizes: sizes, verifyShapes: shapes, verifyRanges: ranges, verifyMap: map } = flags;
  const inputs = await readInputFiles(flags.verifyInputs, original);
  const report = await verify(original, edited, {
    ...sampleOptionsFrom(flags),
    atol,
    rtol,
    minSnr: flags.minSnr,
    minAgreement: flags.minAgreement,
    sizes,
    shapes,
    ranges,
    map,
    inputs: { ...inputs, ...settled },
    batch: "edited",
    onProgress: showProgress,
  });
  const details = reportText(report);
  if (details) printMessage(details);
  if (!report.ok) throw new OnnxsmithError("CHANGES_RESULT", `${verdictText(report)}\nNothing was written.`);
  printMessage(verdictText(report));
  return report;
}
