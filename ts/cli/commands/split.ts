import { dirname } from "node:path";
import type { Command } from "commander";
import { printable } from "../../errors.js";
import type { PartPort, SplitManifest, SplitPart } from "../../index.js";
import { addTrialFlag } from "../composing.js";
import { declareAs } from "../declared.js";
import { printJson, printResult, printWarnings, showProgress } from "../output.js";
import { readTextFile, withModel } from "../reading.js";
import { addVerifyFlags, requireVerified, type VerifyFlags } from "../running/verify_flag.js";
import { addSaveFlags, type SaveFlags } from "../saving.js";
import { saveParts } from "../split_files.js";

interface SplitFlags extends SaveFlags, VerifyFlags {
  plan?: string;
  trialRun: boolean;
}

function partText({ file, nodeCount, weightBytes, inputs, outputs }: SplitPart, remark = ""): string {
  const port = ({ name, type }: PartPort): string => printable(`${name}: ${type}`);
  return [
    `${file}: ${nodeCount} node${nodeCount === 1 ? "" : "s"}, ${weightBytes.toLocaleString("en-US")} bytes of weights${remark}`,
    ...inputs.map((input) => `  in   ${port(input)}${input.from === null ? "" : `, from ${printable(input.from)}`}`),
    ...outputs.map((output) => `  out  ${port(output)}`),
  ].join("\n");
}

function manifestText({ parts, otherParts = [] }: SplitManifest): string {
  return [
    ...parts.map((part) => partText(part)),
    ...otherParts.map((part) => partText(part, ", not in the chain")),
  ].join("\n");
}

function splitFile(path: string, folder: string, args: object, flags: SplitFlags): Promise<void> {
  const plan = flags.plan === undefined ? undefined : readTextFile(flags.plan);
  return withModel(path, async (model) => {
    const options = { folder: flags.plan && dirname(flags.plan), onProgress: showProgress };
    const parts = await model.split({ ...args, plan, trialRun: flags.trialRun }, options);
    try {
      const { manifest, warnings } = parts;
      printWarnings(warnings);
      const verification = await requireVerified([model], parts, flags);
      const files = await saveParts(parts, folder, flags.plan === undefined ? [path] : [path, flags.plan], flags);
      if (flags.json) printJson({ ...manifest, warnings, files, verification });
      else printResult(manifestText(manifest));
    } finally {
      for (const part of [...parts, ...parts.otherParts]) part.close();
    }
  });
}

export function register(program: Command): void {
  const command = program
    .command("split")
    .argument("<in>", "The model to read.")
    .argument("<folder>", "Where to write the parts and split.json.");
  const readArguments = declareAs(command, "split", ["plan", "sources"]);
  command.option("--plan <file>", 'JSON such as {"version": 1, "parts": [{"name": "stem", "outputs": ["pool1"]}]}.');
  addVerifyFlags(addSaveFlags(addTrialFlag(command))).action((path: string, folder: string, flags: SplitFlags) => {
    const args = readArguments();
    if ([args.at, args.parts, args.maxSize, flags.plan].filter((way) => way !== undefined).length !== 1) {
      command.error("error: give exactly one of --at, --parts, --max-size and --plan");
    }
    if (flags.dataFile !== undefined) command.error("error: each part has its own data file, so use --external-data");
    return splitFile(path, folder, args, flags);
  });
}
