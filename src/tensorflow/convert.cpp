#include "tensorflow/convert.h"

#include <algorithm>
#include <map>
#include <utility>

#include "edits/common/unused.h"
#include "edits/model/convert_opset.h"
#include "edits/simplify/simplify.h"
#include "graph/tensor_masks.h"
#include "graph/types.h"
#include "support/progress.h"
#include "tensorflow/endpoints.h"
#include "tensorflow/input_ranks.h"
#include "tensorflow/onnx_helpers.h"
#include "tensorflow/settle_conditions.h"
#include "tensorflow/translation.h"

namespace onnxsmith::tensorflow {
namespace {

class Converter {
 public:
  Converter(SourcePtr file, const ConversionOptions& options, bool& assumed_rank)
      : options_(&options), assumed_rank_(&assumed_rank), graph_(std::move(file)), translation_(graph_) {}

  Conversion Run() {
    const NodeDefs nodes = ChooseNodes();
    RequireConvertible(nodes);
    FeedInputs(nodes);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (i % 2048 == 0) ReportProgress("Converting", static_cast<double>(i), static_cast<double>(nodes.size()));
      if (!IsPlaceholder(*nodes[i])) translation_.Convert(*nodes[i]);
    }
    for (const std::string& output : outputs_) AddOutput(output);
    WarnOfLeftovers(nodes);
    WarnOfLostRank();
    return {translation_.TakeModel(), std::move(warnings_)};
  }

 private:
  NodeDefs ChooseNodes() {
    inputs_ = ResolveTensors(graph_, options_->inputs);
    TensorSet fed(inputs_.begin(), inputs_.end());
    SettleConditions(graph_, fed);
    outputs_ = options_->outputs.empty() ? FindOutputs(graph_, fed) : ResolveTensors(graph_, options_->outputs);
    NodeDefs roots;
    for (const std::string& output : outputs_) {
      if (!fed.contains(output)) roots.push_back(&graph_.Producer(output));
    }
    NodeDefs nodes = graph_.Ancestry(roots, fed);
    TensorSet needed;
    for (const NodeDef* node : nodes) {
      if (IsPlaceholder(*node)) needed.insert(node->name());
    }
    for (const NodeDef& node : graph_.def().node()) {
      if (needed.contains(node.name()) && !fed.contains(WithPort(node.name(), 0)))
        inputs_.push_back(WithPort(node.name(), 0));
    }
    return nodes;
  }

  std::map<std::string, Json> ByInput(const Json& given, std::string_view what) const {
    std::map<std::string, Json> entries;
    for (const auto& entry : given.items()) {
      const std::string tensor = ResolveTensors(graph_, {entry.key()})[0];
      if (std::find(inputs_.begin(), inputs_.end(), tensor) == inputs_.end()) {
        Refuse(Code::kBadArgument, "A ", what, " is given for ", Quoted(tensor), ", which is not among the inputs (",
               QuotedList(inputs_), "). To cut the graph there, name it as an input too.");
      }
      if (!entries.emplace(tensor, entry.value()).second) {
        Refuse(Code::kBadArgument, "The ", what, " of ", Quoted(tensor), " is given twice.");
      }
    }
    return entries;
  }

  void FeedInputs(const NodeDefs& nodes) {
    std::map<std::string, Json> shapes = ByInput(options_->shapes, "shape");
    std::map<std::string, Json> types = ByInput(options_->types, "type");
    // Where the graph is cut, the type and shape come from the part that is left out.
    Translation upstream(graph_);
    NodeDefs producers;
    for (const std::string& input : inputs_) producers.push_back(&graph_.Producer(input));
    upstream.Survey(producers);
    for (const std::string& input : inputs_) {
      TensorFacts facts = upstream.FactsOf(input);
      if (types.contains(input)) facts.type = ParseElementType(types[input].get<std::string>());
      if (facts.type == kUndefined) facts.type = TypeThatReadersExpect(nodes, input);
      translation_.Feed(input, TensorTypeFromDims(facts.type, InputDims(nodes, input, facts.shape, shapes[input])));
    }
  }

  ElementType TypeThatReadersExpect(const NodeDefs& nodes, const std::string& input) {
    for (const NodeDef* node : nodes) {
      // The first input of these is not their data.
      const bool data_last = IsAmong(node->op(), "Concat Fill OneHot Select SelectV2 Split Conv2DBackpropInput");
      if (data_last || node->input().empty() || TensorName(node->input(0)).ToString() != input) continue;
      for (const std::string_view name : {"T", "SrcT", "Tparams"}) {
        if (Attr(*node, name).has_type()) return TypeAttr(*node, name, kUndefined);
      }
    }
    warnings_.push_back(Text("The graph does not give the type of ", Quoted(input), ", so it is taken to be float32."));
    return kFloat32;
  }

  Json InputDims(const NodeDefs& nodes, const std::string& input, const std::optional<Shape>& declared,
                 const Json& given) {
    if (given.is_null() && !declared && options_->assume_ranks) {
      const size_t rank = LikelyRank(graph_, nodes, input);
      *assumed_rank_ = true;
      warnings_.push_back(
          Text("The graph gives no rank for ", Quoted(input), ", and ONNX needs one. Going by its readers it is ",
               rank == 0 ? "a scalar" : Text("of rank ", rank), ". To feed it otherwise, give its shape."));
      return NameUnknownDims(Json(Shape(rank, -1)), names_);
    }
    if (given.is_null() && !declared) {
      warnings_.push_back(
          Text("The rank of ", Quoted(input),
               " is unknown. ONNX Runtime accepts that, but ONNX's checker and many runtimes do not: give its shape."));
    }
    if (given.is_null()) return declared ? NameUnknownDims(Json(*declared), names_) : Json();
    bool differs = declared && declared->size() != given.size();
    for (size_t i = 0; declared && !differs && i < given.size(); ++i) {
      differs = (*declared)[i] >= 0 && !(given[i].is_number() && given[i].get<int64_t>() == (*declared)[i]);
    }
    if (differs) {
      warnings_.push_back(Text("The graph was built for ", Quoted(input), " of shape ", ListText(*declared),
                               ", and may hold sizes that fit only that."));
    }
    return NameUnknownDims(given, names_);
  }

  void AddOutput(const std::string& output) {
    Graph& main = translation_.model().graph();
    translation_.builder().SetStem(TensorName(output).node);
    Value* value = Arrange(translation_.builder(), translation_.Get(output));
    if (value->name() != output) {
      value = main.AddNode({.op_type = "Identity", .inputs = {value}}, nullptr).output();
      value->Rename(output);
    }
    main.InsertOutput(main.outputs().size(), Port(*value, translation_.builder().shapes().TypeOf(*value)));
  }

  void WarnOfLeftovers(const NodeDefs& nodes) {
    std::vector<std::string> random;
    std::vector<std::string> defaulted;
    std::vector<std::string> training;
    for (const NodeDef* node : nodes) {
      if (node->op().starts_with("Random")) random.push_back(node->name());
      if (node->op() == "PlaceholderWithDefault") defaulted.push_back(node->name());
      if (node->op().starts_with("FusedBatchNorm") && BoolAttr(*node, "is_training", true))
        training.push_back(node->name());
    }
    const auto warn = [&](std::string_view text, const std::vector<std::string>& names) {
      if (!names.empty()) warnings_.push_back(Text(text, QuotedList(names, 3), "."));
    };
    warn("Random numbers are still drawn, so dropout is off only at a keep probability of 1: ", random);
    warn("Placeholders with a default keep it unless they are named as inputs: ", defaulted);
    warn("Normalization was frozen in training mode, so results depend on the whole batch: ", training);
    std::vector<std::string> unread;
    for (const Port& input : translation_.model().graph().inputs()) {
      if (!input.value->is_read()) unread.push_back(input.value->name());
    }
    warn("No output depends on ", unread);
  }

  bool HasRank(const std::string& tensor) {
    const Operand& operand = translation_.Get(tensor);
    return !operand.order.empty() || translation_.builder().shapes().DimsOf(*operand.value).has_value();
  }

  // A Squeeze without axes, say, gives a rank that depends on sizes. That matters only if it reaches an output.
  void WarnOfLostRank() {
    const auto has_rank = [&](const std::string& tensor) { return HasRank(tensor); };
    const auto output = std::find_if_not(outputs_.begin(), outputs_.end(), has_rank);
    if (output == outputs_.end()) return;
    // An input of unknown rank has had its own warning.
    for (std::string tensor = *output; !translation_.Get(tensor).value->is_input();) {
      const NodeDef& node = graph_.Producer(tensor);
      const std::vector<std::string> inputs = DataInputs(node);
      const auto cause = std::find_if_not(inputs.begin(), inputs.end(), has_rank);
      if (cause == inputs.end()) {
        warnings_.push_back(Text("The rank of the output ", Quoted(*output), " is unknown, because that of ",
                                 Describe(node),
                                 " depends on sizes that are not known. ONNX Runtime accepts that, but ONNX's checker "
                                 "and many runtimes do not: give the inputs' shapes."));
        return;
      }
      tensor = *cause;
    }
  }

  const ConversionOptions* options_;
  bool* assumed_rank_;
  FrozenGraph graph_;
  Translation translation_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  NameCounter names_;
  std::vector<std::string> warnings_;
};

// Catches what no single mapping sees: a type that ONNX's operator lacks, or a given shape that the graph cannot take.
void RequireConsistent(const Model& model) {
  TensorMasks masks;
  onnx::ModelProto proto = ExportModel(model, masks.Writer());
  const std::string failure = InferStrictly(proto);
  if (failure.empty()) return;
  Refuse(Code::kShapeMismatch, "The converted graph's types or shapes do not agree; check any shapes that you gave. ",
         Printable(failure.substr(0, failure.find('\n'))));
}

// If the graph does not convert at the ranks that were assumed, they stay unknown.
Conversion Translate(const SourcePtr& file, ConversionOptions options) {
  for (;; options.assume_ranks = false) {
    bool assumed_rank = false;
    try {
      Conversion conversion = Converter(file, options, assumed_rank).Run();
      RemoveUnused(*conversion.model);
      RequireConsistent(*conversion.model);
      return conversion;
    } catch (const Error&) {
      if (!assumed_rank) throw;
    }
  }
}

}  // namespace

Conversion ConvertFrozenGraph(const SourcePtr& file, const ConversionOptions& options) {
  Conversion conversion = Translate(file, options);
  Model& model = *conversion.model;
  if (options.simplify) Simplify(model);
  if (const int64_t opset = FindOpset(options.opset); opset != kDefaultOpset) ConvertOpset(model, opset);
  return conversion;
}

}  // namespace onnxsmith::tensorflow
