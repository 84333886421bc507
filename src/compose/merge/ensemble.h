// What the steps of a merge share. They run in the order of their declarations below.
#pragma once

#include <onnx/onnx_pb.h>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compose/split/manifest.h"
#include "graph/proto_export.h"
#include "operation/call.h"

namespace onnxsmith {

// One of the models being merged: a private copy, which the steps change freely.
struct Member {
  std::unique_ptr<Model> model;
  std::string label;   // For messages.
  std::string prefix;  // For all its names.
  // It came with IR 3, where every weight is listed among the inputs without being meant as one.
  bool lists_weights = false;
  bool renamed_functions = false;

  Graph& graph() const { return model->graph(); }
};

struct Ensemble {
  // The value of an earlier member that `value` stands for, or itself.
  Value& Original(Value& value) const;
  bool IsBorrowed(const Value& value) const { return originals.contains(&value); }

  Call& call;  // For its options and its report.
  std::vector<Member> members;
  // Of the split that they came from: the result takes its name and its order of inputs and outputs.
  std::optional<SplitRecord> split;
  // Connected inputs, inputs that became one, and copies of constants.
  std::unordered_map<const Value*, Value*> originals;
  // Outputs that feed a later member, and so leave the interface.
  std::unordered_set<const Value*> consumed;
  // Values that a member now reads with another type than it declared.
  std::vector<Value*> retyped;
  std::unordered_set<const Node*> repeated_nodes;
  std::unordered_set<const Graph*> repeated_functions;
};

// Sorts their nodes, and drops training information. Refuses a member that reads an undefined name.
void PrepareMembers(Ensemble& ensemble);

// Brings every member to the same opsets. Returns the result's header, with its IR version, opsets and metadata.
onnx::ModelProto AlignVersions(Ensemble& ensemble);

// Feeds outputs to later inputs, and makes one of the other inputs that agree. Refuses types that do not fit.
void ConnectMembers(Ensemble& ensemble, bool side_by_side);

// Finds the functions that members have in common, and renames those that only share a name.
void ShareFunctions(Ensemble& ensemble);

// Finds the constants that have the same name and content in several members.
void ShareConstants(Ensemble& ensemble);

// Renames values and nodes in every scope, so that members share a name only where they share the value.
void SettleNames(Ensemble& ensemble);

// Adds the members' graphs and functions to `header`.
onnx::ModelProto AssembleMembers(const Ensemble& ensemble, onnx::ModelProto header, const TensorWriter& write);

}  // namespace onnxsmith
