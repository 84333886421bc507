// The lowerings that no pair of graphs can say, since the number of their nodes varies.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/shapes.h"
#include "edits/common/node_builder.h"

namespace onnxsmith::lower {

struct Spelling {
  std::string_view name;
  std::vector<std::string_view> operators;
  // Gives a value for each output, or none if it does not apply. What it has added by then is withdrawn.
  std::vector<Value*> (*build)(const Node& node, NodeBuilder& builder, Shapes& shapes);
};

const std::vector<Spelling>& Spellings();

}  // namespace onnxsmith::lower
