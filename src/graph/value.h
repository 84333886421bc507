#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/sparse_tensor.h"
#include "tensor/tensor.h"

namespace onnxsmith {

class Graph;
class Model;
class Node;

// Unique among a model's nodes, values or graphs, and the same after undo and redo.
using Id = uint32_t;

struct Use {
  Node* node;
  size_t index;

  // By node id, so that the order does not depend on what was undone.
  bool operator<(const Use& other) const;
};

// A named edge. Its setters, like those of Node, Graph and Model, keep every link in step and record their own undoing.
class Value {
 public:
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;
  ~Value() = default;

  Id id() const { return id_; }
  const std::string& name() const { return name_; }
  // The scope that defines it. Nested scopes may read it.
  Graph& graph() const { return *graph_; }

  Node* producer() const { return producer_; }
  size_t output_index() const { return output_index_; }
  const std::optional<Tensor>& initializer() const { return storage_.dense; }
  const std::shared_ptr<const SparseTensor>& sparse_initializer() const { return storage_.sparse; }
  bool is_initializer() const { return storage_.dense || storage_.sparse; }
  bool is_input() const { return input_count_ > 0; }
  // False for a name that a broken model reads and never defines.
  bool is_defined() const { return producer_ != nullptr || is_initializer() || is_input(); }

  // Reads by nodes, those in nested scopes too. Copy it before changing it in a loop.
  const std::set<Use>& uses() const { return uses_; }
  // Each reading node once.
  std::vector<Node*> Consumers() const;
  // Whether it is an output of its own graph or of a nested one.
  bool is_output() const { return !output_of_.empty(); }
  bool is_read() const { return !uses_.empty() || is_output(); }
  // The node that makes its only read, if it is no output; else null.
  Node* SoleConsumer() const;

  // Its value_info entry, or null. See also DeclaredType.
  const onnx::ValueInfoProto* recorded_info() const { return recorded_.info.get(); }
  // What the model says of it as an input, an output or in value_info, in that order; null if nothing. May be stale:
  // ask Shapes for the truth.
  const onnx::TypeProto* DeclaredType() const;

  // Refuses a name that this scope, an enclosing one or a nested one already has.
  void Rename(std::string_view name);
  // Adds, replaces or (with nothing) removes the initializer. Inputs are the caller's business: see constants.h.
  void SetInitializer(std::optional<Tensor> tensor);
  void SetSparseInitializer(std::shared_ptr<const SparseTensor> tensor);
  // Sets the type of its value_info entry, keeping the entry's other fields.
  void RecordType(const onnx::TypeProto& type);
  void SetRecordedInfo(std::optional<onnx::ValueInfoProto> info);
  // Nodes that read this read `other` instead. Graph outputs stay; see Bypass in rewiring.h.
  void RedirectUses(Value& other);
  // The graphs that list it as an output, once for each entry.
  const std::vector<Graph*>& output_of() const { return output_of_; }
  // Call when an edit may have changed its type or shape. Declared types from here on are refreshed lazily.
  void MarkStale();

 private:
  friend class Graph;
  friend class Importer;
  friend class Model;
  friend class Node;
  friend class Settlement;

  // Positions keep the file's order of initializers and of value_info.
  struct Storage {
    std::optional<Tensor> dense;
    std::shared_ptr<const SparseTensor> sparse;
    uint64_t position = 0;
  };
  struct Recorded {
    std::shared_ptr<const onnx::ValueInfoProto> info;
    uint64_t position = 0;
  };

  Value(Id id, Graph& graph, std::string_view name) : id_(id), name_(name), graph_(&graph) {}
  bool is_linked() const { return is_defined() || is_read(); }
  void SetStorage(Storage storage);
  void Relocate(Graph& graph, std::string_view name);
  void SetListed(bool listed);
  void AfterLinkChange();
  void RenameInAnnotations(const std::string& name);

  Id id_;
  std::string name_;
  Graph* graph_;
  Node* producer_ = nullptr;
  size_t output_index_ = 0;
  int input_count_ = 0;
  bool listed_ = false;   // In the model's index of names.
  bool retyped_ = false;  // Stray value_info entries about it are out of date.
  Storage storage_;
  Recorded recorded_;
  std::set<Use> uses_;
  std::vector<Graph*> output_of_;
  // The port that came last, or null if one has gone since. Saves searching a graph with very many.
  const onnx::ValueInfoProto* latest_input_ = nullptr;
  const onnx::ValueInfoProto* latest_output_ = nullptr;
};

}  // namespace onnxsmith
