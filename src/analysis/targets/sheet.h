// The facts about one runtime, as a file in data/ states them. docs/targets.md describes the form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/element_type.h"

namespace onnxsmith {

// What must hold of an input ("in1"), an output ("out0") or an attribute ("@mode").
struct Demand {
  enum class Place { kInput, kOutput, kAttribute };
  enum class Kind { kType, kRank, kConstant, kAbsent, kValue, kPerHead };

  Place place;
  Kind kind;
  size_t index = 0;
  std::string_view attribute;
  std::vector<ElementType> types;
  std::vector<std::string_view> values;  // Ranks, or the attribute's values.
};

// One way in which the runtime has an operator.
struct Kernel {
  // The versions of the operator's schema that it serves.
  int64_t first = 1;
  int64_t last = INT64_MAX;
  // For an operator whose function body the runtime uses only while none of its operators has changed.
  int64_t last_opset = INT64_MAX;
  std::vector<Demand> demands;
  // The runtime takes a node that does not meet these all the same, and then fails or gives wrong results.
  std::vector<Demand> unchecked;
};

struct TargetSheet {
  std::string_view name;
  std::string_view title;
  std::string_view source;
  // Whether the facts were compared with the runtime itself.
  bool tried = false;
  // Whether what it lacks runs on the CPU, where otherwise the model does not load.
  bool falls_back = false;
  // Whether it computes float16 in float32 where it has no kernel for that.
  bool widens_float16 = false;
  bool needs_static_shapes = false;
  // 0 for no limit.
  int64_t oldest_opset = 0;
  int64_t newest_opset = 0;
  int64_t newest_ir_version = 0;
  int64_t max_rank = 0;
  int64_t max_size = 0;
  // No node may read or make these.
  std::vector<ElementType> lacking_types;
  // No input or output of the model may have these.
  std::vector<ElementType> lacking_port_types;
  // By "Relu", or as "com.microsoft:Gelu".
  std::map<std::string_view, std::vector<Kernel>, std::less<>> kernels;
};

// Refuses a name that no file has.
std::shared_ptr<const TargetSheet> ReadTargetSheet(std::string_view name);

}  // namespace onnxsmith
