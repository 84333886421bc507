// Initializers that the main graph lists as inputs. IR 3 demands that of all. From IR 4 on, each is only a default: the
// user may feed another value.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "operation/call.h"

namespace onnxsmith {

bool MayBeFed(const Value& value);

// For constants whose data an edit builds into the model, and which it may have removed since. Those that may be fed
// leave the inputs, with a warning, so that feeding one fails and is not ignored. Linear in the inputs: call it once.
void MakeFinal(Call& call, const std::vector<Value*>& constants);

// Raises IR 3 to 4. A subgraph's initializers leave its inputs, where they would now count as fed.
void AllowUnlistedInitializers(Model& model);

// Those that were listed in order to be overridden. An exporter that lists most of its weights means nothing by it.
std::vector<Value*> OverridableInitializers(const Model& model);

// Without its default, an input that may be overridden is unknown to every pass.
class HiddenDefaults {
 public:
  // Hides those of the values that may be fed.
  explicit HiddenDefaults(const std::vector<Value*>& values);
  void Restore() const;

 private:
  std::vector<std::pair<Value*, Tensor>> defaults_;
};

// Removing an entry costs the length of the list. So an edit that removes many initializers takes all off the list
// first, and puts back those that are left.
class UnlistedInitializers {
 public:
  explicit UnlistedInitializers(Graph& graph);
  // Takes off the entries that new initializers get in IR 3.
  void UnlistNew() const;
  // Restores the order. From IR 4, those that `stays_off` names by id are left out.
  void Relist(const std::vector<bool>& stays_off = {}) const;

 private:
  Graph* graph_;
  std::vector<Port> before_;
};

// Tells the user of the inputs that go after this is made.
class FrozenInputs {
 public:
  explicit FrozenInputs(const Model& model);
  void Report(Call& call, std::string_view advice = "") const;

 private:
  // A value's name may pass to the constant that replaces it.
  std::vector<std::pair<const Value*, std::string>> inputs_;
};

}  // namespace onnxsmith
