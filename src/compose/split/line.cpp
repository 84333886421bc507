#include "compose/split/line.h"

#include <algorithm>

#include "analysis/basics.h"
#include "compose/type_agreement.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

// Each further value to pass is a burden, however small it is.
constexpr uint64_t kBytesPerConnection = 4096;
constexpr int64_t kAssumedSize = 32;
// Keeps sums over a million values exact.
constexpr uint64_t kMostElements = uint64_t{1} << 36;

struct Freight {
  uint64_t bytes = 0;
  Grade grade = Grade::kPlain;
};

Freight FreightOf(const onnx::TypeProto& type) {
  const ElementType element = ElementTypeOf(type);
  Shape shape;
  for (const auto& dim : type.tensor_type().shape().dim()) {
    shape.push_back(IsFixedSize(dim) ? dim.dim_value() : kAssumedSize);
  }
  if (!type.tensor_type().has_shape()) shape.assign(3, kAssumedSize);
  const auto element_bytes = static_cast<uint64_t>(std::max(1, TraitsOf(element).bits / 8));
  const uint64_t bytes = kBytesPerConnection + std::min(ElementCount(shape), kMostElements) * element_bytes;
  const bool is_tensor = type.has_tensor_type() || type.value_case() == onnx::TypeProto::VALUE_NOT_SET;
  if (!is_tensor || element > kUint64) return {bytes, Grade::kAwkward};  // Complex, bfloat16 and the narrow types.
  return {bytes, IsCompleteType(type) ? Grade::kPlain : Grade::kUntyped};
}

Line MeasureLine(std::vector<Node*> nodes, const Flow& flow, const std::vector<Freight>& freight) {
  const size_t count = nodes.size();
  std::vector<size_t> last_read(freight.size());
  for (size_t index = 0; index < count; ++index) {
    for (const Value* read : flow.ReadsOf(*nodes[index])) last_read[read->id()] = index;
  }
  Line line{std::move(nodes), std::vector<uint64_t>(count + 1), std::vector<Grade>(count + 1, Grade::kPlain)};
  uint64_t bytes = 0;
  size_t alive[3] = {};  // By grade.
  for (size_t index = 0; index < count; ++index) {
    for (const Value* read : flow.ReadsOf(*line.nodes[index])) {
      if (flow.SourceOf(*read) == nullptr || last_read[read->id()] != index) continue;
      bytes -= freight[read->id()].bytes;
      --alive[static_cast<size_t>(freight[read->id()].grade)];
    }
    for (const Value* output : line.nodes[index]->outputs()) {
      if (output == nullptr || last_read[output->id()] <= index) continue;
      bytes += freight[output->id()].bytes;
      ++alive[static_cast<size_t>(freight[output->id()].grade)];
    }
    line.crossing_bytes[index + 1] = bytes;
    for (const Grade grade : {Grade::kUntyped, Grade::kAwkward}) {
      if (alive[static_cast<size_t>(grade)] > 0) line.grade[index + 1] = grade;
    }
  }
  return line;
}

// Early outputs come first, and a node's longest input chain before its short ones, such as a mask's.
std::vector<Node*> BranchByBranch(const Flow& flow) {
  std::vector<size_t> depth(flow.model().node_id_limit());
  const auto sources_of = [&](const std::vector<Value*>& values) {
    std::vector<Node*> sources;
    for (const Value* value : values) {
      if (Node* source = flow.SourceOf(*value)) sources.push_back(source);
    }
    std::sort(sources.begin(), sources.end(), [&](const Node* left, const Node* right) {
      return std::pair(depth[left->id()], right->id()) < std::pair(depth[right->id()], left->id());
    });
    return sources;
  };
  for (const Node* node : flow.nodes()) {
    const std::vector<Node*> sources = sources_of(flow.ReadsOf(*node));
    depth[node->id()] = sources.empty() ? 0 : depth[sources.back()->id()] + 1;
  }

  enum class State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> state(depth.size(), State::kNew);
  std::vector<Node*> order;
  std::vector<Node*> stack = sources_of(flow.outputs());
  std::reverse(stack.begin(), stack.end());
  while (!stack.empty()) {
    Node* node = stack.back();
    State& own = state[node->id()];
    if (own == State::kNew) {
      own = State::kOpen;
      for (Node* source : sources_of(flow.ReadsOf(*node))) stack.push_back(source);
      continue;
    }
    if (own == State::kOpen) order.push_back(node);
    own = State::kDone;
    stack.pop_back();
  }
  return order;
}

}  // namespace

std::vector<Line> CandidateLines(const Flow& flow, Boundary& boundary) {
  std::vector<Freight> freight(flow.model().value_id_limit());
  for (const Node* node : flow.nodes()) {
    for (const Value* output : node->outputs()) {
      if (output != nullptr) freight[output->id()] = FreightOf(boundary.TypeOf(*output));
    }
  }
  std::vector<Line> lines;
  lines.push_back(MeasureLine(flow.nodes(), flow, freight));
  lines.push_back(MeasureLine(BranchByBranch(flow), flow, freight));
  return lines;
}

}  // namespace onnxsmith
