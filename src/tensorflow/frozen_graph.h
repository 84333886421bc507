#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/byte_source.h"
#include "tensorflow/attributes.h"
#include "tensorflow/names.h"

namespace onnxsmith::tensorflow {

using NodeDefs = std::vector<const NodeDef*>;
// Names with their ports.
using TensorSet = std::set<std::string>;

// A GraphDef whose nodes can be found by name, with calls to its functions replaced by their bodies.
class FrozenGraph {
 public:
  explicit FrozenGraph(SourcePtr file);
  FrozenGraph(const FrozenGraph&) = delete;
  FrozenGraph& operator=(const FrozenGraph&) = delete;
  ~FrozenGraph() = default;

  const SourcePtr& file() const { return file_; }
  const GraphDef& def() const { return def_; }
  NodeDefs AllNodes() const;

  // These refuse an unknown name, suggesting the nearest.
  const NodeDef& Producer(std::string_view tensor) const { return *Find(tensor); }
  // Anything but the node's name may be changed.
  NodeDef& MutableProducer(std::string_view tensor) { return *Find(tensor); }

  // `roots` and what they read, with producers first wherever no cycle prevents it. Stops at the tensors in `cut`.
  NodeDefs Ancestry(const NodeDefs& roots, const TensorSet& cut, bool with_control_edges = false) const;

 private:
  NodeDef* Find(std::string_view tensor) const;

  SourcePtr file_;
  GraphDef def_;
  std::unordered_map<std::string_view, NodeDef*> nodes_;
};

// With their ports, and without control edges.
std::vector<std::string> DataInputs(const NodeDef& node);
int64_t OutputCount(const NodeDef& node);
bool IsConst(const NodeDef& node);
bool IsPlaceholder(const NodeDef& node);

}  // namespace onnxsmith::tensorflow
