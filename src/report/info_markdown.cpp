// The first five sections keep OnnxSharp's headings, columns and spellings, so that what reads its output reads ours.
#include <array>
#include <cctype>
#include <cstdio>

#include "graph/proto_export.h"
#include "graph/types.h"
#include "report/markdown.h"
#include "report/model_info.h"

namespace onnxsmith {
namespace {

// "Float", "Bfloat16", "Float8E4M3Fn": as protobuf names enum values in C#.
std::string SharpElementName(int32_t type) {
  if (!onnx::TensorProto::DataType_IsValid(type)) return Text(type);
  const std::string& upper = onnx::TensorProto::DataType_Name(type);
  std::string name = Lowercase(upper);
  for (size_t at = 0; at < name.size(); ++at) {
    if (at == 0 || std::isdigit(upper[at - 1]) != 0) name[at] = upper[at];
  }
  return name;
}

std::string SharpKindName(const onnx::TypeProto& type) {
  if (type.has_tensor_type()) return "TensorType";
  if (type.has_sparse_tensor_type()) return "SparseTensorType";
  if (type.has_sequence_type()) return "SequenceType";
  if (type.has_map_type()) return "MapType";
  if (type.has_optional_type()) return "OptionalType";
  return type.has_opaque_type() ? "OpaqueType" : "None";
}

std::string CellText(const Json& value) { return value.is_string() ? value.get<std::string>() : DumpJson(value); }

std::string DimsCell(const Json& dims) {
  if (dims.is_null()) return "...";
  std::vector<std::string> sizes;
  for (const Json& size : dims) sizes.push_back(size.is_null() ? "?" : CellText(size));
  return Join(sizes, "x");
}

// "-7.595E-001".
std::string SharpNumber(const Json& number) {
  if (number.is_null()) return "NaN";
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.3E", number.get<double>());
  std::string text = digits.data();
  if (text.size() > 4 && text[text.size() - 4] == 'E') text.insert(text.size() - 2, "0");
  return text;
}

std::string ValuesCell(const Json& row) {
  if (row.contains("values")) {
    std::vector<std::string> items;
    // JSON has no NaN or infinity.
    for (const Json& item : row["values"])
      items.push_back(item.is_number_float() ? Text(item.get<double>()) : DumpJson(item));
    return Text('[', Join(items, ","), ']');
  }
  if (!row.contains("statistics")) return "N/A";
  const Json& summary = row["statistics"];
  std::string cell =
      Text('(', SharpNumber(summary["min"]), ',', SharpNumber(summary["mean"]), ',', SharpNumber(summary["max"]), ')');
  if (summary["nans"] != 0) cell += Text(" and ", CellText(summary["nans"]), " NaN");
  if (summary["infinities"] != 0) cell += Text(" and ", CellText(summary["infinities"]), " Inf");
  return cell;
}

std::string ValueTables(const std::vector<onnx::ValueInfoProto>& values) {
  MarkdownTable tensors({"Name", "Type", "ElemType", "Shape>", "SizeInFile>"});
  MarkdownTable sparse_tensors = tensors;
  MarkdownTable sequences({"Name", "Type", "ElemType", "SizeInFile"});
  MarkdownTable optionals = sequences;
  MarkdownTable maps({"Name", "Type", "KeyType", "ValueType", "SizeInFile"});
  MarkdownTable nones({"Name", "Type", "SizeInFile"});
  MarkdownTable opaques = nones;
  for (const onnx::ValueInfoProto& value : values) {
    const onnx::TypeProto& type = value.type();
    std::vector<std::string> cells = {value.name(), SharpKindName(type)};
    MarkdownTable* table = type.has_opaque_type() ? &opaques : &nones;
    if (type.has_tensor_type() || type.has_sparse_tensor_type()) {
      table = type.has_tensor_type() ? &tensors : &sparse_tensors;
      cells.push_back(SharpElementName(ElementTypeOf(type)));
      cells.push_back(DimsCell(DimsToJson(type)));
    } else if (type.has_sequence_type() || type.has_optional_type()) {
      table = type.has_sequence_type() ? &sequences : &optionals;
      cells.push_back(SharpKindName(type.has_sequence_type() ? type.sequence_type().elem_type()
                                                             : type.optional_type().elem_type()));
    } else if (type.has_map_type()) {
      table = &maps;
      cells.push_back(SharpElementName(type.map_type().key_type()));
      cells.push_back(SharpKindName(type.map_type().value_type()));
    }
    cells.push_back(Text(value.ByteSizeLong()));
    table->AddRow(std::move(cells));
  }
  std::string text;
  const auto add = [&](std::string_view title, const MarkdownTable& table) {
    if (!table.empty()) text += Text("### ", title, "\n", table.ToString());
  };
  add("Tensors", tensors);
  add("Sequences", sequences);
  add("Maps", maps);
  add("Nones", nones);
  add("Sparse Tensors", sparse_tensors);
  add("Optionals", optionals);
  add("Opaques", opaques);
  return text;
}

std::string InitializerTable(const Json& rows) {
  MarkdownTable table({"Name", "DataType", "Dims>", "Π(Dims)>", "[v0,v1..vN] | (Min,Mean,Max)>", "SizeInFile>"});
  for (const Json& row : rows) {
    ElementType type = kUndefined;
    for (const ElementTraits& traits : AllElementTypes()) {
      if (traits.name == row["dtype"].get_ref<const std::string&>()) type = traits.type;
    }
    table.AddRow({CellText(row["name"]), SharpElementName(type), DimsCell(row["shape"]), CellText(row["elementCount"]),
                  ValuesCell(row), CellText(row["sizeInFile"])});
  }
  return table.ToString();
}

std::string AtLeast(bool is_complete, const Json& count) { return Text(is_complete ? "" : "≥ ", CellText(count)); }

// Marks the costs that could not be counted in full.
Json WithBounds(Json rows) {
  for (Json& row : rows) {
    if (!row.contains("complete")) continue;
    for (const char* key : {"macs", "activationBytes"}) row[key] = AtLeast(row["complete"].get<bool>(), row[key]);
  }
  return rows;
}

// Each column is a heading and the key of its cells. Empty if there are no rows.
std::string TableOfRows(const Json& rows,
                        std::initializer_list<std::pair<std::string_view, std::string_view>> columns) {
  if (rows.empty()) return "";
  std::vector<std::string_view> headings;
  for (const auto& [heading, key] : columns) {
    if (rows[0].contains(key)) headings.push_back(heading);
  }
  MarkdownTable table(headings);
  for (const Json& row : rows) {
    std::vector<std::string> cells;
    for (const auto& [heading, key] : columns) {
      if (row.contains(key)) cells.push_back(CellText(row[key]));
    }
    table.AddRow(std::move(cells));
  }
  return table.ToString();
}

// Metadata can hold a whole vocabulary.
std::string Shortened(const Json& value) {
  constexpr size_t kLongest = 120;
  const std::string text = CellText(value);
  size_t end = std::min(text.size(), kLongest);
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.size() > kLongest ? Text(text.substr(0, end), "... (", text.size(), " bytes)") : text;
}

std::string ModelTable(const Json& info) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kProperties = {
      {{"Graph", "graphName"},
       {"IR version", "irVersion"},
       {"Producer", "producerName"},
       {"Producer version", "producerVersion"},
       {"Domain", "domain"},
       {"Model version", "modelVersion"},
       {"Description", "docString"},
       {"Nodes", "nodeCount"},
       {"Nodes in all scopes", "totalNodeCount"},
       {"Subgraphs", "subgraphCount"},
       {"Parameters", "parameterCount"},
       {"Parameter bytes", "parameterBytes"}}};
  MarkdownTable table({"Property", "Value"});
  for (const auto& [label, key] : kProperties) {
    std::string value = Shortened(info[key]);
    if (!value.empty()) table.AddRow({std::string(label), std::move(value)});
  }
  return table.ToString();
}

std::string MetadataTable(const Json& entries) {
  MarkdownTable table({"Key", "Value"});
  for (const Json& entry : entries) table.AddRow({CellText(entry["key"]), Shortened(entry["value"])});
  return table.empty() ? "" : table.ToString();
}

std::string OpsetTable(Json opsets) {
  for (Json& opset : opsets) {
    if (CellText(opset["domain"]).empty()) opset["domain"] = "ai.onnx";
  }
  return TableOfRows(opsets, {{"Domain", "domain"}, {"Version>", "version"}});
}

std::string SymbolsTable(const Json& symbols) {
  constexpr size_t kMostUses = 4;
  MarkdownTable table({"Symbol", "Value[axis]"});
  size_t inner = 0;
  for (const Json& symbol : symbols) {
    std::vector<std::string> uses;
    for (const Json& use : symbol["uses"]) {
      if (uses.size() < kMostUses) uses.push_back(Text(CellText(use["value"]), '[', CellText(use["axis"]), ']'));
    }
    if (symbol["uses"].size() > kMostUses) uses.push_back(Text("and ", symbol["uses"].size() - kMostUses, " more"));
    if (uses.empty()) {
      ++inner;
    } else {
      table.AddRow({CellText(symbol["name"]), Join(uses)});
    }
  }
  const std::string note = inner > 0 ? Text("Inner values alone have ", Counted(inner, "symbol"), ".\n") : "";
  return table.empty() ? note : Text(table.ToString(), note.empty() ? "" : "\n", note);
}

std::string CostsText(const Json& costs) {
  const auto incomplete = costs["incompleteNodes"].get<uint64_t>();
  MarkdownTable table({"Of one run", "Total>"});
  table.AddRow({"Multiply-accumulates", AtLeast(incomplete == 0, costs["macs"])});
  table.AddRow({"Activation bytes", AtLeast(incomplete == 0, costs["activationBytes"])});
  table.AddRow({"Peak activation bytes", AtLeast(incomplete == 0, costs["peakActivationBytes"])});
  std::string text = table.ToString();
  std::vector<std::string> sizes;
  for (const Json& symbol : costs["symbols"])
    sizes.push_back(Text(CellText(symbol["name"]), '=', CellText(symbol["size"])));
  if (!sizes.empty())
    text += Text("\nCounted with ", EscapeMarkdown(Join(sizes)), "; other sizes can be given as symbols.\n");
  if (incomplete > 0)
    text += Text("\nThese are lower bounds, and may be far too low: ", Counted(incomplete, "node"),
                 " could not be counted in full.\n");
  return text;
}

std::string ProblemsText(const Json& problems) {
  std::string text;
  for (const Json& problem : problems) {
    text += Text("- ", CellText(problem["severity"]), ": ", EscapeMarkdown(CellText(problem["message"])));
    text += problem.contains("repair") ? Text(" Repair: `", CellText(problem["repair"]["op"]), "`.\n") : "\n";
  }
  return text;
}

}  // namespace

std::string InfoMarkdown(const Model& model, const Json& info) {
  const Graph& graph = model.graph();
  std::vector<onnx::ValueInfoProto> fed;
  std::vector<onnx::ValueInfoProto> initialized;
  std::vector<onnx::ValueInfoProto> outputs;
  for (const Port& port : graph.inputs())
    (port.value->is_initializer() ? initialized : fed).push_back(ExportPort(port));
  for (const Port& port : graph.outputs()) outputs.push_back(ExportPort(port));

  std::string text;
  const auto always = [&](std::string_view title, const std::string& body) {
    text += Text(text.empty() ? "## " : "\n## ", title, "\n", body);
  };
  const auto if_any = [&](std::string_view title, const std::string& body) {
    if (!body.empty()) always(title, body);
  };
  always("Inputs without Initializer", ValueTables(fed));
  always("Outputs", ValueTables(outputs));
  always("Inputs with Initializer", ValueTables(initialized));
  always("Initializers (Parameters etc.)", InitializerTable(info["initializers"]));
  always("Value Infos", ValueTables(graph.ValueInfos()));
  if (!info["sparseInitializers"].empty()) always("Sparse Initializers", InitializerTable(info["sparseInitializers"]));
  always("Model", ModelTable(info));
  if_any("Metadata", MetadataTable(info["metadata"]));
  if_any("Opsets", OpsetTable(info["opsets"]));
  if_any("Functions",
         TableOfRows(info["functions"], {{"Name", "name"}, {"Domain", "domain"}, {"Nodes>", "nodeCount"}}));
  if_any("Symbols", SymbolsTable(info["symbols"]));
  if_any("Operators", TableOfRows(WithBounds(info["operators"]), {{"Operator", "opType"},
                                                                  {"Domain", "domain"},
                                                                  {"Count>", "count"},
                                                                  {"Parameters>", "parameters"},
                                                                  {"MACs>", "macs"},
                                                                  {"Activation bytes>", "activationBytes"}}));
  if_any("Parameters", TableOfRows(info["parameterTotals"], {{"Type", "dtype"},
                                                             {"Source", "source"},
                                                             {"Tensors>", "tensors"},
                                                             {"Parameters>", "parameters"},
                                                             {"Bytes>", "bytes"}}));
  if (info.contains("costs")) always("Costs", CostsText(info["costs"]));
  if (info.contains("costs") && info["costs"].contains("nodes")) {
    if_any("Nodes", TableOfRows(WithBounds(info["costs"]["nodes"]), {{"Name", "name"},
                                                                     {"Operator", "opType"},
                                                                     {"Output", "output"},
                                                                     {"Parameters>", "parameters"},
                                                                     {"MACs>", "macs"},
                                                                     {"Activation bytes>", "activationBytes"},
                                                                     {"Complete", "complete"}}));
  }
  if_any("Problems", ProblemsText(info["problems"]));
  return text;
}

}  // namespace onnxsmith
