#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

struct SimplifyOptions {
  // Names of passes. An empty `only` means all.
  std::vector<std::string> only;
  std::vector<std::string> skip;
  // How many bytes folding may add to the file. By default 64 KiB and a tenth of the weights.
  std::optional<int64_t> max_growth;
  // Whether DequantizeLinear of constants is folded.
  bool dequantize = false;
  // Whether initializers that are listed as inputs stay inputs. By default they do, unless most initializers are
  // listed.
  std::optional<bool> keep_overridable;
};

struct PassCount {
  std::string_view pass;
  size_t rewrites = 0;
};

// Gives what each pass did, in running order.
std::vector<PassCount> Simplify(Model& model, const SimplifyOptions& options = {});

}  // namespace onnxsmith
