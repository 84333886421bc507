#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/shapes.h"
#include "graph/model.h"
#include "tensorflow/attributes.h"

namespace onnxsmith::tensorflow {

// The mappings are written for this opset.
inline constexpr int64_t kDefaultOpset = 14;

using Values = std::vector<Value*>;

// An ONNX attribute, valid for the length of one call. Unlike Attribute it costs no code where it is written.
struct Setting {
  Setting(std::string_view key, int64_t value) : name(key), type(onnx::AttributeProto::INT), integer(value) {}
  Setting(std::string_view key, int value) : Setting(key, int64_t{value}) {}
  Setting(std::string_view key, float value) : name(key), type(onnx::AttributeProto::FLOAT), number(value) {}
  Setting(std::string_view key, const char* value) : name(key), type(onnx::AttributeProto::STRING), text(value) {}
  // An empty list is left out.
  Setting(std::string_view key, const Ints& value) : name(key), type(onnx::AttributeProto::INTS), list(value) {}

  std::string_view name;
  onnx::AttributeProto::AttributeType type;
  int64_t integer = 0;
  float number = 0;
  std::string_view text;
  std::span<const int64_t> list;
};

// Appends ONNX nodes to a model. What can be computed now becomes a constant, so a mapping is written once, for
// dynamic shapes, and static ones leave no arithmetic behind.
class Builder {
 public:
  using Settings = std::initializer_list<Setting>;

  // Nodes are folded while their inputs and results each have at most `fold_bytes`.
  Builder(Model& model, uint64_t fold_bytes) : model_(&model), shapes_(model), fold_bytes_(fold_bytes) {}

  Model& model() const { return *model_; }
  Shapes& shapes() { return shapes_; }
  // New nodes and values are named after it.
  void SetStem(std::string_view stem) { stem_ = stem; }

  Value* Op(std::string_view op_type, std::initializer_list<Value*> inputs, Settings settings = {});
  Values Op(std::string_view op_type, const Values& inputs, Settings settings, size_t output_count);

  Value* Constant(Tensor tensor);
  Value* List(const Ints& numbers);
  // The list of one int64.
  Value* Single(int64_t number);
  Value* ScalarLike(const Value* like, double number);

  ElementType TypeOf(const Value* value) { return shapes_.ElementTypeOf(*value); }
  Value* Cast(Value* value, ElementType type);
  Value* Reshape(Value* value, const Ints& shape);
  // Made once for each `perm`. A constant is transposed as it is saved, and moving axes of size 1 is a Reshape.
  Value* Transpose(Value* value, const Ints& perm);
  Value* Concat(const Values& values, int64_t axis = 0);
  // Those elements of a flattened integer tensor, as a list of int64.
  Value* Pick(Value* value, const Ints& indices);

  // The constant, or the traced contents of shape arithmetic.
  std::optional<Tensor> Known(const Value* value);
  // These refuse what is not known, naming `what`.
  Tensor Require(const Value* value, std::string_view what);
  Ints RequireInts(const Value* value, std::string_view what);
  int64_t RequireInt(const Value* value, std::string_view what);

 private:
  void Fold(Node& node);
  std::optional<Ints> ReshapeTarget(const Value& value, const Ints& perm);

  Model* model_;
  Shapes shapes_;
  uint64_t fold_bytes_;
  std::string stem_;
  std::map<std::pair<Id, Ints>, Value*> transposed_;
};

}  // namespace onnxsmith::tensorflow
