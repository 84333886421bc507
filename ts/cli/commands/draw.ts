import { extname } from "node:path";
import { type Command, Option } from "commander";
import { quoted } from "../../errors.js";
import { withModel } from "../reading.js";
import { streamToFile } from "../streaming.js";

interface DrawFlags {
  rankdir?: string;
  scope?: string;
  embedDocstring?: boolean;
  style?: string[];
  name?: string;
}

export function register(program: Command): void {
  const command: Command = program
    .command("draw")
    .helpGroup("Formats:")
    .summary("Draws the graph as SVG or as Graphviz's DOT.")
    .description("Draws the graph: as the editor does to an .svg file, or as ONNX's net_drawer does to a .dot file.")
    .argument("<model>", "The model to read.")
    .argument("<out>", "The .svg or .dot file to write.")
    .addOption(
      new Option("--rankdir <direction>", "The direction of the flow. (default: TB for SVG, LR for DOT)").choices([
        "TB",
        "BT",
        "LR",
        "RL",
      ]),
    )
    .option("--scope <scope>", "The subgraph or function to draw.")
    .optionsGroup("For DOT:")
    .option("--embed-docstring", "Give each node its doc string as a tooltip.")
    .option("--style <key=value...>", "Graphviz attributes for every operator.")
    .option("--name <text>", "The name of the drawing; by default the graph's.");
  command.action(async (path: string, output: string, flags: DrawFlags) => {
    const extension = extname(output).toLowerCase();
    if (![".svg", ".dot", ".gv"].includes(extension))
      command.error(`error: ${quoted(output)} must end in .svg or .dot`);
    if (extension === ".svg" && (flags.embedDocstring ?? flags.style ?? flags.name) !== undefined)
      command.error("error: --embed-docstring, --style and --name are for .dot files");
    await withModel(path, (model) => streamToFile(model, extension === ".svg" ? "drawSvg" : "drawDot", flags, output));
  });
}
