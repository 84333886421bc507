import { type Command, Option } from "commander";
import { runUtility } from "../../index.js";
import type { DecodedConstant, EncodedConstant } from "../../results/constant_codec.js";
import { printResult } from "../output.js";

interface ConstFlags {
  constant_string: string;
  dtype: string;
  mode: "encode" | "decode";
}

async function convert({ constant_string: text, dtype, mode }: ConstFlags): Promise<string> {
  if (mode === "encode")
    return (await runUtility<EncodedConstant>("encodeConstant", { values: text, dtype })).result.base64;
  return (await runUtility<DecodedConstant>("decodeConstant", { base64: text, dtype })).result.text;
}

export function register(program: Command): void {
  program
    .command("const")
    .helpGroup("Constants:")
    .description("Converts between values and the Base64 of a JSON model's rawData, as sed4onnx does.")
    .requiredOption("--constant_string <text>", "Values such as [-1,3,224,224], or Base64. Short form: -cs.")
    .requiredOption("-d, --dtype <type>", "Any ONNX element type: float32, int64, float16, string, ...")
    .addOption(new Option("-m, --mode <mode>", "Which way.").choices(["encode", "decode"]).makeOptionMandatory())
    .action(async (flags: ConstFlags) => printResult(await convert(flags)));
}
