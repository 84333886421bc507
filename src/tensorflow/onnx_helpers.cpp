#include "tensorflow/onnx_helpers.h"

#include <onnx/shape_inference/implementation.h>

#include "graph/schemas.h"
#include "tensorflow/builder.h"

namespace onnxsmith::tensorflow {

int64_t FindOpset(int64_t opset) { return opset == 0 ? kDefaultOpset : opset; }

Json NameUnknownDims(Json dims, NameCounter& names) {
  for (Json& size : dims) {
    if (size.is_null() || (size.is_number() && size.get<int64_t>() < 0)) size = names.Next("unk");
  }
  return dims;
}

std::string InferStrictly(onnx::ModelProto& model) {
  try {
    onnx::shape_inference::InferShapes(model, &LazySchemas(), onnx::ShapeInferenceOptions(true, 1));
    return "";
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

}  // namespace onnxsmith::tensorflow
