#include <algorithm>

#include "compose/merge/ensemble.h"
#include "compose/region_export.h"

namespace onnxsmith {
namespace {

// The first opset that runtimes accept. It is imported only if no member has a standard operator.
constexpr int64_t kOpsetForIdentity = 7;

class Assembler {
 public:
  Assembler(const Ensemble& ensemble, onnx::ModelProto& out, const TensorWriter& write)
      : ensemble_(ensemble), out_(out), graph_(*out.mutable_graph()), write_(write) {}

  void Assemble() {
    graph_ = ensemble_.members.front().graph().header();
    graph_.clear_quantization_annotation();
    graph_.clear_metadata_props();
    for (const Member& member : ensemble_.members) AddPorts(member);
    for (const Member& member : ensemble_.members) {
      onnx::GraphProto graph = ExportGraph(member.graph(), write_);
      AddBridges(member);
      MoveContent(member, graph);
      MoveDescriptions(member, graph);
      for (const Graph* function : member.model->functions()) {
        if (!ensemble_.repeated_functions.contains(function)) *out_.add_functions() = ExportFunction(*function, write_);
      }
    }
  }

 private:
  void AddPorts(const Member& member) {
    const bool drops_weights = member.lists_weights && out_.ir_version() >= 4;
    for (const Port& port : member.graph().inputs()) {
      if (ensemble_.IsBorrowed(*port.value) || (drops_weights && port.value->is_initializer())) continue;
      *graph_.add_input() = ExportPort(port);
      described_.insert(port.value->name());
    }
    for (const Port& port : member.graph().outputs()) {
      if (ensemble_.consumed.contains(port.value) || !outputs_.insert(port.value->name()).second) continue;
      *graph_.add_output() = ExportPort(port);
      described_.insert(port.value->name());
    }
  }

  // A borrowed value that had to keep a name of its own.
  void AddBridges(const Member& member) {
    for (Value* value : member.graph().Values()) {
      const Value& original = ensemble_.Original(*value);
      if (original.name() == value->name() || !value->is_read()) continue;
      onnx::NodeProto& node = *graph_.add_node();
      node.set_op_type("Identity");
      node.add_input(original.name());
      node.add_output(value->name());
      const auto is_default = [](const onnx::OperatorSetIdProto& opset) { return IsDefaultDomain(opset.domain()); };
      if (std::none_of(out_.opset_import().begin(), out_.opset_import().end(), is_default)) {
        out_.add_opset_import()->set_version(kOpsetForIdentity);
      }
    }
  }

  void MoveContent(const Member& member, onnx::GraphProto& graph) {
    int index = 0;
    for (const Node* node : member.graph().Nodes()) {
      onnx::NodeProto& proto = *graph.mutable_node(index++);
      if (!ensemble_.repeated_nodes.contains(node)) *graph_.add_node() = std::move(proto);
    }
    const auto is_own = [&](const std::string& name) {
      return !ensemble_.originals.contains(member.graph().Resolve(name));
    };
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
      if (is_own(tensor.name())) *graph_.add_initializer() = std::move(tensor);
    }
    for (onnx::SparseTensorProto& tensor : *graph.mutable_sparse_initializer()) {
      if (is_own(tensor.values().name())) *graph_.add_sparse_initializer() = std::move(tensor);
    }
  }

  void MoveDescriptions(const Member& member, onnx::GraphProto& graph) {
    const auto is_value = [&](const std::string& name) { return member.graph().Resolve(name) != nullptr; };
    for (onnx::ValueInfoProto& info : *graph.mutable_value_info()) {
      const bool applies = is_value(info.name()) || (DescribesFunctionValue(info) && !member.renamed_functions);
      if (applies && described_.insert(info.name()).second) *graph_.add_value_info() = std::move(info);
    }
    // What was said of a connected output may be all that is known of it.
    for (onnx::ValueInfoProto& info : *graph.mutable_output()) {
      if (info.has_type() && described_.insert(info.name()).second) *graph_.add_value_info() = std::move(info);
    }
    for (onnx::TensorAnnotation& annotation : *graph.mutable_quantization_annotation()) {
      if (is_value(annotation.tensor_name()) && annotated_.insert(annotation.tensor_name()).second) {
        *graph_.add_quantization_annotation() = std::move(annotation);
      }
    }
    for (onnx::StringStringEntryProto& entry : *graph.mutable_metadata_props()) {
      if (metadata_keys_.insert(entry.key()).second) *graph_.add_metadata_props() = std::move(entry);
    }
  }

  const Ensemble& ensemble_;
  onnx::ModelProto& out_;
  onnx::GraphProto& graph_;
  const TensorWriter& write_;
  std::unordered_set<std::string> outputs_;
  std::unordered_set<std::string> described_;
  std::unordered_set<std::string> annotated_;
  std::unordered_set<std::string> metadata_keys_;
};

}  // namespace

onnx::ModelProto AssembleMembers(const Ensemble& ensemble, onnx::ModelProto header, const TensorWriter& write) {
  Assembler(ensemble, header, write).Assemble();
  return header;
}

}  // namespace onnxsmith
