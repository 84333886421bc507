import { downloadModel, downloadPicture, downloadText } from "../actions/downloads.js";
import { ListPicker, type Choice } from "../widgets/Picker.js";

const CHOICES: Choice[] = [
  { title: "ONNX", detail: "In the form that it came in", tag: ".onnx", choose: () => downloadModel() },
  { title: "ONNX in one file", detail: "With the weights inside", tag: ".onnx", choose: () => downloadModel("single") },
  {
    title: "ONNX with external data",
    detail: "The weights in a second file",
    tag: ".zip",
    choose: () => downloadModel("external"),
  },
  {
    title: "ONNX graph only",
    detail: "To put beside the data files that you have",
    tag: ".onnx",
    choose: () => downloadModel("keep"),
  },
  { title: "JSON", detail: "Protobuf JSON, as onnx2json writes it", tag: ".json", choose: () => downloadText("json") },
  { title: "Text", detail: "ONNX's own syntax", tag: ".onnxtxt", choose: () => downloadText("onnxtxt") },
  { title: "Protobuf text", tag: ".txtpb", choose: () => downloadText("txtpb") },
  { title: "SVG", detail: "A picture of the graph that is shown", tag: ".svg", choose: () => downloadPicture("svg") },
  { title: "PNG", detail: "The same picture, in pixels", tag: ".png", choose: () => downloadPicture("png") },
];

export function DownloadPicker() {
  return <ListPicker title="Download as" choices={CHOICES} />;
}
