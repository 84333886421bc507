// What setDim and setShapes share: giving axes of the inputs new dimensions, and making the graph follow.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "edits/shapes/trace/variables.h"
#include "operation/operation.h"
#include "tensor/dim.h"

namespace onnxsmith {

using tracing::InputAxis;

struct DimRequest {
  InputAxis place;
  Dim dim;
  // The symbol was made up, so axes at the same place in other inputs are still taken to be one size.
  bool fresh = false;
  // The user did not name the input. It was picked because it has the size that the first one has.
  bool by_likeness = false;
};

// Lists the model's symbols once, however many fresh ones are asked for.
class DimRequester {
 public:
  explicit DimRequester(Model& model) : model_(&model) {}
  // `dim` is in the normal form of Kind::kDim. A negative one gives the unused symbol <name>_<axis>.
  DimRequest Make(const InputAxis& place, const Json& dim);

 private:
  Model* model_;
  std::optional<std::set<std::string>> taken_;
};

// The declared type of an input that the user feeds. Refuses any other name, and an input that is no tensor.
const onnx::TypeProto::Tensor& FedTensorType(const Model& model, const std::string& name);

// Reads the call's arguments that WithTraceParameters declares, and writes its report.
void ChangeInputDims(Call& call, const std::vector<DimRequest>& requests);

std::vector<Parameter> WithTraceParameters(std::vector<Parameter> parameters, std::string_view force_help);

// Notes each input and output whose declared type differs from what it was at construction.
class InterfaceReport {
 public:
  explicit InterfaceReport(const Model& model);
  void Write(Call& call) const;

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
};

}  // namespace onnxsmith
