#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string>

#include "graph/model.h"
#include "io/open.h"
#include "io/save_plan.h"
#include "support/error.h"

namespace onnxsmith {

// `graph` is in ONNX's text syntax, without the model's header.
inline OpenedModel OpenText(const std::string& graph, int opset = 18, int ir_version = 9) {
  return OpenModel(MemorySource(Text("<ir_version: ", ir_version, R"(, opset_import: ["": )", opset, "]>\n", graph)),
                   "test.onnxtxt");
}

inline std::string SavedBytes(const Model& model) { return PlanSave(model, {})[0].ReadAll(); }

// The code with which `action` is refused; nothing if it is not.
inline std::optional<Code> RefusalOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

}  // namespace onnxsmith
