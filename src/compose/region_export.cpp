#include "compose/region_export.h"

#include <algorithm>
#include <unordered_set>

namespace onnxsmith {
namespace {

using NameSet = std::unordered_set<std::string>;

std::vector<const Graph*> ReachedFunctions(const Model& model, const Region& region) {
  if (model.functions().empty()) return {};
  std::unordered_set<const Graph*> reached;
  std::vector<Node*> pending = region.nodes;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    std::vector<Graph*> bodies = node.Subgraphs();
    if (Graph* function = model.FunctionCalledBy(node)) bodies.push_back(function);
    for (const Graph* body : bodies) {
      if (!reached.insert(body).second) continue;
      for (Node* inner : body->Nodes()) pending.push_back(inner);
    }
  }
  std::vector<const Graph*> functions;
  for (const Graph* function : model.functions()) {
    if (reached.contains(function)) functions.push_back(function);
  }
  return functions;
}

class RegionWriter {
 public:
  RegionWriter(Model& model, const Region& region, const TensorWriter& write, onnx::GraphProto& out)
      : model_(model), region_(region), write_(write), out_(out) {
    fed_.insert(region.inputs.begin(), region.inputs.end());
    outputs_.insert(region.outputs.begin(), region.outputs.end());
  }

  void WritePorts(Boundary& boundary) {
    for (const Value* input : region_.inputs) {
      *out_.add_input() = boundary.AsInput(*input);
      names_.insert(input->name());
    }
    for (const Value* initializer : region_.initializers) {
      if (initializer->is_input() || model_.ir_version() < 4) *out_.add_input() = boundary.AsInput(*initializer);
    }
    for (const Value* output : region_.outputs) *out_.add_output() = boundary.AsOutput(*output);
  }

  void WriteInitializers() {
    for (const Value* value : region_.initializers) {
      if (const std::optional<Tensor>& dense = value->initializer()) {
        write_(*dense, &value->name(), *out_.add_initializer());
      } else {
        const SparseTensor& sparse = *value->sparse_initializer();
        onnx::SparseTensorProto& proto = *out_.add_sparse_initializer() = sparse.header;
        write_(sparse.values, &value->name(), *proto.mutable_values());
        write_(sparse.indices, nullptr, *proto.mutable_indices());
      }
      Record(*value);
    }
  }

  void WriteNodes() {
    for (const Node* node : region_.nodes) {
      onnx::NodeProto& proto = *out_.add_node() = ExportNode(*node, write_);
      for (int index = 0; index < proto.output_size(); ++index) {
        const Value* output = node->output(index);
        if (output == nullptr) continue;
        if (fed_.contains(output)) {  // The node is here for another of its outputs.
          proto.set_output(index, model_.FreshValueName(output->name()));
        } else {
          Record(*output);
        }
      }
    }
  }

  // Call last.
  void WriteAnnotations() {
    std::unordered_set<const Graph*> seen;
    const auto copy_from = [&](const Graph& scope) {
      if (!seen.insert(&scope).second) return;
      for (const onnx::TensorAnnotation& annotation : scope.header().quantization_annotation()) {
        if (names_.contains(annotation.tensor_name())) *out_.add_quantization_annotation() = annotation;
      }
    };
    out_.clear_quantization_annotation();
    copy_from(model_.graph());
    for (const Node* node : region_.nodes) copy_from(node->graph());
    KeepAnnotationParameters();
  }

 private:
  void Record(const Value& value) {
    names_.insert(value.name());
    if (value.recorded_info() == nullptr || outputs_.contains(&value)) return;
    onnx::ValueInfoProto& info = *out_.add_value_info() = *value.recorded_info();
    info.set_name(value.name());
  }

  // An annotation's scale and zero point are initializers that no node need read.
  void KeepAnnotationParameters() {
    for (const onnx::TensorAnnotation& annotation : out_.quantization_annotation()) {
      for (const auto& parameter : annotation.quant_parameter_tensor_names()) {
        const Value* value = model_.graph().Resolve(parameter.value());
        if (value == nullptr || !names_.insert(value->name()).second) continue;
        if (const std::optional<Tensor>& dense = value->initializer()) {
          write_(*dense, &value->name(), *out_.add_initializer());
        }
      }
    }
  }

  Model& model_;
  const Region& region_;
  const TensorWriter& write_;
  onnx::GraphProto& out_;
  std::unordered_set<const Value*> fed_;
  std::unordered_set<const Value*> outputs_;
  NameSet names_;
};

void CopyFunctionInfos(const Model& model, onnx::ModelProto& out) {
  if (out.functions().empty() || model.ir_version() >= 10) return;
  NameSet kept;
  for (const onnx::FunctionProto& function : out.functions()) kept.insert(function.domain() + "::" + function.name());
  for (onnx::ValueInfoProto& info : model.graph().ValueInfos()) {
    if (DescribesFunctionValue(info) && kept.contains(info.name().substr(0, info.name().find('/')))) {
      *out.mutable_graph()->add_value_info() = std::move(info);
    }
  }
}

}  // namespace

onnx::ModelProto ExportRegion(Model& model, const Region& region, Boundary& boundary, const std::string& graph_name,
                              const TensorWriter& write) {
  boundary.RequireTypes(region);
  onnx::ModelProto proto = model.header();
  proto.clear_training_info();
  onnx::GraphProto& graph = *proto.mutable_graph() = model.graph().header();
  graph.set_name(graph_name);
  RegionWriter writer(model, region, write, graph);
  writer.WritePorts(boundary);
  writer.WriteInitializers();
  writer.WriteNodes();
  writer.WriteAnnotations();
  for (const Graph* function : ReachedFunctions(model, region))
    *proto.add_functions() = ExportFunction(*function, write);
  CopyFunctionInfos(model, proto);
  return proto;
}

bool DescribesFunctionValue(const onnx::ValueInfoProto& info) {
  const size_t colons = info.name().find("::");
  return colons != std::string::npos && info.name().find('/', colons) != std::string::npos;
}

}  // namespace onnxsmith
