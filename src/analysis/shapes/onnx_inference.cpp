// Runs ONNX's inference function for one node. Those functions trust their input, and some crash on a malformed node,
// so the node is first checked against its schema.
#include <algorithm>
#include <deque>

#include "analysis/shapes/onnx_objection.h"
#include "analysis/shapes/rules.h"
#include "graph/schemas.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

class OnnxContext final : public onnx::InferenceContext {
 public:
  explicit OnnxContext(const Inference& node) : node_(&node), results_(node.outputs.size()) {
    message_.set_op_type(node.node().op_type());
    for (size_t i = 0; i < node.input_count(); ++i) {
      message_.add_input(node.Has(i) ? "input" : "");
      types_.push_back(Encode(node.In(i)));
    }
    for (const Value* output : node.node().outputs()) message_.add_output(output != nullptr ? "output" : "");
    for (const Attribute& written : node.node().attributes()) {
      if (const Attribute* attribute = node.FindAttribute(written.name())) AddAttribute(written.name(), *attribute);
    }
  }

  const onnx::NodeProto& message() const { return message_; }

  Fact Result(size_t index) {
    onnx::TypeProto& type = results_[index];
    ForgetUnknownsInContainer(type);
    return FactOfType(type, [this](const std::string& name) {
      const auto found = dims_.find(name);
      return found == dims_.end() ? std::nullopt : std::optional(found->second);
    });
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    for (const onnx::AttributeProto& attribute : message_.attribute()) {
      if (attribute.name() == name) return &attribute;
    }
    return nullptr;
  }
  size_t getNumInputs() const override { return types_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return node_->Has(index) ? &types_[index] : nullptr;
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    const Fact& fact = node_->In(index);
    if (fact.constant && fact.constant->byte_size() <= kSmallTensorBytes && fact.constant->readable()) {
      return &data_.emplace_back(fact.constant->ToHeldProto());
    }
    const auto numbers = fact.contents ? ConstantsOf(*fact.contents) : std::nullopt;
    const auto shape = fact.dims ? ConstantsOf(*fact.dims) : std::nullopt;
    if (!numbers || !shape) return nullptr;
    return &data_.emplace_back(Tensor::FromInts(fact.type, *shape, *numbers).ToHeldProto());
  }
  size_t getNumOutputs() const override { return results_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &results_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string&) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t) const override { return nullptr; }

 private:
  static constexpr char kUnknownMark = '\1';

  // Expressions pass through ONNX as symbols, and are looked up again on the way out.
  onnx::TypeProto Encode(const Fact& fact) {
    onnx::TypeProto type = TypeOfFact(fact);
    for (size_t axis = 0; fact.dims && axis < fact.dims->size(); ++axis) {
      const Dim& dim = (*fact.dims)[axis];
      if (dim.constant()) continue;
      auto& written = *type.mutable_tensor_type()->mutable_shape()->mutable_dim(static_cast<int>(axis));
      if (!dim.is_expressible()) written.set_dim_param(Text(kUnknownMark, dims_.size()));
      dims_.emplace(written.dim_param(), dim);
    }
    return type;
  }

  static void ForgetUnknownsInContainer(onnx::TypeProto& type) {
    onnx::TypeProto& inner = InnermostType(type);
    if (&inner == &type || !inner.tensor_type().has_shape()) return;
    for (auto& dim : *inner.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (dim.dim_param().starts_with(kUnknownMark)) dim.clear_value();
    }
  }

  void AddAttribute(const std::string& name, const Attribute& attribute) {
    onnx::AttributeProto& copy = *message_.add_attribute();
    copy = attribute.proto;
    copy.set_name(name);
    if (!copy.has_t() || attribute.tensors.empty()) return;
    const Tensor& tensor = attribute.tensors.front();
    *copy.mutable_t() =
        tensor.byte_size() <= kSmallTensorBytes && tensor.readable() ? tensor.ToHeldProto() : tensor.header();
  }

  const Inference* node_;
  onnx::NodeProto message_;
  std::vector<onnx::TypeProto> types_;
  std::vector<onnx::TypeProto> results_;
  std::map<std::string, Dim> dims_;
  mutable std::deque<onnx::TensorProto> data_;
};

bool HasEveryInputType(const Inference& node) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.Has(i) && node.In(i).type == kUndefined && !node.In(i).container) return false;
  }
  return true;
}

}  // namespace

OnnxObjection ObjectionOfOnnx(const Inference& node) {
  const onnx::OpSchema* schema = SchemaOf(node.node());
  if (schema == nullptr || !HasEveryInputType(node)) return {};
  OnnxContext context(node);
  try {
    schema->Verify(context.message());
    schema->CheckInputOutputType(context);
    for (size_t i = 0; i < node.outputs.size(); ++i) context.getOutputType(i)->Clear();
    schema->GetTypeAndShapeInferenceFunction()(context);
    schema->CheckInputOutputType(context);
  } catch (const std::exception& error) {
    std::string_view message = error.what();
    const bool to_shapes = message.starts_with("[ShapeInferenceError] ");
    if (to_shapes || message.starts_with("[TypeInferenceError] ")) message.remove_prefix(message.find(' ') + 1);
    return {std::string(message), to_shapes};
  }
  return {};
}

void InferWithOnnx(Inference& node) {
  const onnx::OpSchema* schema = SchemaOf(node.node());
  if (schema == nullptr || !HasEveryInputType(node)) return;
  OnnxContext context(node);
  try {
    schema->Verify(context.message());
    // This also gives the element types that follow from the schema alone.
    schema->CheckInputOutputType(context);
  } catch (const std::exception&) {
    return;
  }
  std::vector<onnx::TypeProto> from_schema(node.outputs.size());
  for (size_t i = 0; i < from_schema.size(); ++i) from_schema[i].Swap(context.getOutputType(i));
  // ONNX would see the subgraphs as empty.
  bool failed = !node.node().Subgraphs().empty();
  try {
    if (!failed) schema->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception& error) {
    failed = true;
    constexpr std::string_view kPrefix = "[ShapeInferenceError] ";
    const std::string_view message = error.what();
    if (message.starts_with(kPrefix)) node.conflict = Printable(message.substr(kPrefix.size()));
  }
  for (size_t i = 0; i < from_schema.size(); ++i) {
    if (!failed) node.outputs[i] = context.Result(i);
    FillFromDeclaration(node.outputs[i], from_schema[i]);
  }
}

}  // namespace onnxsmith
