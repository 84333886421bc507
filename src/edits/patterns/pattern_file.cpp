#include "edits/patterns/pattern_file.h"

#include <algorithm>
#include <cctype>

#include "edits/model/convert_opset.h"
#include "graph/proto_export.h"
#include "graph/schemas.h"
#include "graph/sorting.h"
#include "io/open.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kLongestSearchedText = uint64_t{1} << 20;

// Where the word ends in the line, if it stands there whole.
size_t EndOfWord(std::string_view line, std::string_view word) {
  const auto continues = [&](size_t at) {
    return at < line.size() && (std::isalnum(static_cast<unsigned char>(line[at])) != 0 || line[at] == '_');
  };
  size_t at = line.find(word);
  while (at != std::string_view::npos && word != "=>" && (continues(at - 1) || continues(at + word.size())))
    at = line.find(word, at + 1);
  return at == std::string_view::npos ? at : at + word.size();
}

// 0 if there is none.
size_t LineOf(std::string_view text, std::string_view word, bool redefined) {
  size_t found = 0;
  size_t number = 0;
  for (const std::string_view whole : Words(text, '\n')) {
    ++number;
    const std::string_view line = whole.substr(0, whole.find('#'));
    const size_t end = EndOfWord(line, word);
    if (end == std::string_view::npos) continue;
    if (found == 0 || (redefined && Trim(line.substr(end)).starts_with('='))) found = number;
  }
  return found;
}

}  // namespace

PatternFile::PatternFile(const Call& call, std::string_view argument)
    : source_(call.GetFile(argument)), name_(call.Argument(argument)["name"].get<std::string>()) {}

std::unique_ptr<Model> PatternFile::Open() const {
  try {
    return OpenModel(source_, name_).model;
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(Quoted(name_)) != std::string_view::npos) throw;
    FailAt("", error.code(), error.what());
  }
}

onnx::GraphProto PatternFile::GraphAt(int64_t opset) const {
  const std::unique_ptr<Model> pattern = Open();
  Graph& graph = pattern->graph();
  if (!pattern->functions().empty())
    FailAt("", Code::kUnsupported, "It defines functions. Run inlineFunctions on it first.");
  const bool differs = std::ranges::any_of(graph.Nodes(), [&](const Node* node) {
    return IsDefaultDomain(node->domain()) && SchemaOf(*node) != FindSchema(node->op_type(), "", opset);
  });
  try {
    SortNodes(graph);
    if (differs && graph.Opset() != 0 && pattern->header().opset_import_size() > 0) ConvertOpset(*pattern, opset);
  } catch (const Error& error) {
    FailAt("", error.code(), error.what());
  }
  return ExportGraph(graph, WriteHeldTensor);
}

void PatternFile::RequireOperators(int64_t opset) const {
  const std::unique_ptr<Model> pattern = Open();
  for (const Node* node : pattern->graph().Nodes()) {
    const std::string& op_type = node->op_type();
    if (!IsDefaultDomain(node->domain()) || FindSchema(op_type, "", opset) != nullptr) continue;
    if (const int64_t since = NextSchemaVersion(op_type, opset); since != 0)
      FailAt(op_type, Code::kUnsupported,
             Text(op_type, " needs opset ", since, ", and the model has ", opset, ". Run convertOpset first."));
    if (FindOperator(op_type) != nullptr) continue;
    std::vector<std::string> names;
    for (const onnx::OpSchema* schema : SchemasAt("", opset)) names.push_back(schema->Name());
    FailAt(op_type, Code::kBadArgument,
           Text("ONNX has no operator ", Quoted(op_type), ".", Suggestion(op_type, names)));
  }
}

void PatternFile::FailAt(std::string_view word, Code code, std::string_view message, bool redefined) const {
  const std::string text = word.empty() || source_->size() > kLongestSearchedText ? "" : WholeOf(source_).ReadAll();
  const size_t line = name_.ends_with(".onnx") ? 0 : LineOf(text, word, redefined);
  Refuse(code, Quoted(name_), line != 0 ? Text(", line ", line) : "", ": ", message);
}

}  // namespace onnxsmith
