import type { ModelInfo } from "onnxsmith";
import { downloadGraph, downloadModel, downloadPicture, downloadText } from "../actions/downloads.js";
import { byteSize } from "../format.js";
import { useDoc } from "../state/context.js";
import { loadInfo, useLoaded } from "../state/queries.js";
import { showPanel, type Doc } from "../state/store.js";
import { ListPicker, type Choice } from "../widgets/Picker.js";
import { openDataFilesDialog } from "./on-demand.js";

const NOTABLE_BYTES = 64 << 10;

function graphDetail({ model }: Doc, info: ModelInfo | undefined): string {
  if (model.dataFiles.length === 0) return "Without its weights: to look at, not to run";
  const external = info?.initializers.reduce((sum, row) => sum + (row.dataFile ? row.byteSize : 0), 0) ?? 0;
  const inside = (info?.parameterBytes ?? 0) - external;
  const rest = inside > NOTABLE_BYTES ? `. It holds the ${byteSize(inside)} that they lack` : "";
  return `To put beside your data files${rest}`;
}

function pictureChoices(doc: Doc, format: "svg" | "png"): Choice[] {
  const [title, tag] = [format.toUpperCase(), `.${format}`];
  const shown = { title, detail: "A picture of the graph as it is shown", tag };
  const whole = { title: `${title} of every node`, detail: "The same, without groups", tag };
  return [
    { ...shown, choose: () => downloadPicture(doc, format, true) },
    ...(doc.picture?.view.grouped ? [{ ...whole, choose: () => downloadPicture(doc, format, false) }] : []),
  ];
}

export function DownloadPicker() {
  const doc = useDoc();
  const { data: info } = useLoaded("Reading the model", doc.model.dataFiles.length > 0 ? loadInfo : undefined);
  const forms: [title: string, detail: string, tag: string, choose: () => unknown][] = [
    ["ONNX", "In the form that it came in", ".onnx", () => downloadModel(doc)],
    ["ONNX in one file", "With the weights inside", ".onnx", () => downloadModel(doc, "single")],
    ["ONNX with external data", "The weights in a second file", ".zip", () => downloadModel(doc, "external")],
    ["ONNX with several data files", "Each of at most a size that you give", ".zip", () => openDataFilesDialog(doc)],
    ["ONNX graph only", graphDetail(doc, info), ".onnx", () => downloadGraph(doc)],
    ["Variants", "The precisions that transformers.js loads", ".zip", () => showPanel("variants")],
    ["JSON", "Protobuf JSON, as onnx2json writes it", ".json", () => downloadText(doc, "json")],
    ["Text", "ONNX's own syntax", ".onnxtxt", () => downloadText(doc, "onnxtxt")],
    ["Protobuf text", "", ".txtpb", () => downloadText(doc, "txtpb")],
  ];
  const choices = forms.map(([title, detail, tag, choose]) => ({ title, detail, tag, choose }));
  return (
    <ListPicker
      title="Download as"
      choices={[...choices, ...pictureChoices(doc, "svg"), ...pictureChoices(doc, "png")]}
    />
  );
}
