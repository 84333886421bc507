#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "graph/journal.h"

namespace onnxsmith {

// Owns its graphs, nodes and values until it is destroyed, since undo may bring any of them back.
class Model {
 public:
  // An empty main graph and no header fields. Files are read by io/open.h, messages by proto_import.h.
  Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  // Every field but the graph and the functions.
  const onnx::ModelProto& header() const { return header_; }
  int64_t ir_version() const { return header_.ir_version(); }
  Graph& graph() const { return *content_.main; }
  const std::vector<Graph*>& functions() const { return content_.functions; }
  // The local function that `node` calls, or null.
  Graph* FunctionCalledBy(const Node& node) const;
  // The main graph and its subgraphs depth-first, then each function and its subgraphs.
  std::vector<Graph*> AllGraphs() const;
  // The nodes of AllGraphs(), graph by graph.
  std::vector<Node*> AllNodes() const;

  // In every scope, oldest first. Thousands may share a name, so to learn whether there is one, or just one, ask for
  // `most` of them: then which ones come is not defined.
  std::vector<Value*> ValuesNamed(std::string_view name, size_t most = SIZE_MAX) const;
  std::vector<Node*> NodesNamed(std::string_view name, size_t most = SIZE_MAX) const;
  // Null unless it is part of the model now.
  Node* NodeWithId(Id id) const;
  Graph* GraphWithId(Id id) const;
  // Ids are below these, so a vector can hold a fact about each.
  size_t value_id_limit() const { return values_.size(); }
  size_t node_id_limit() const { return nodes_.size(); }

  // `stem`, or `stem_1`, `stem_2`, ...: a name that no scope has.
  std::string FreshValueName(std::string_view stem);
  std::string FreshNodeName(std::string_view stem);

  void SetHeader(onnx::ModelProto header);
  void SetIrVersion(int64_t version);
  // Adds the model's import of `domain`, or changes its version. Converts no node.
  void SetOpset(std::string_view domain, int64_t version);
  void RemoveFunction(Graph& function);

  // See Value::MarkStale. Whatever depends on these is stale too.
  const std::vector<Value*>& stale_values() const { return content_.stale; }
  void ClearStaleValues();

  Journal& journal() { return journal_; }
  uint64_t revision() const { return journal_.revision(); }

  // Once a transaction is rolled back, whatever it made can be freed.
  struct Allocations {
    size_t graphs = 0;
    size_t nodes = 0;
    size_t values = 0;
  };
  Allocations allocations() const { return {graphs_.size(), nodes_.size(), values_.size()}; }
  void FreeSince(const Allocations& earlier);

 private:
  friend class Graph;
  friend class Importer;
  friend class Node;
  friend class Settlement;
  friend class Value;

  // Keyed by the name's hash first, so equal names are neighbours and no name is copied.
  using ValueKey = std::tuple<size_t, Id, Id>;  // Name, graph, value.
  using NodeKey = std::pair<size_t, Id>;

  // What a whole-model swap replaces.
  struct Content {
    Graph* main = nullptr;
    std::vector<Graph*> functions;
    std::map<ValueKey, Value*> value_index;
    std::map<NodeKey, Node*> node_index;
    std::vector<Value*> stale;
  };

  Graph& MakeGraph(Node* owner);
  Node& MakeNode(Graph& graph, onnx::NodeProto header, Node* before);
  Value& MakeValue(Graph& graph, std::string_view name);
  Value* FindIn(const Graph& graph, std::string_view name) const;
  std::string FreshName(std::string_view stem, bool for_node);
  bool IsAttached(const Graph& graph) const;
  void Index(Value& value, bool present);
  void Index(Node& node, bool present);
  void Touch(Value& value);

  onnx::ModelProto header_;
  Content content_;
  std::vector<std::unique_ptr<Graph>> graphs_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<Value>> values_;
  uint64_t next_position_ = 1;
  Journal journal_;

  // Scratch for the running operation; Settlement clears it.
  std::vector<Value*> touched_values_;
  std::unordered_map<std::string, uint64_t> last_value_suffix_;
  std::unordered_map<std::string, uint64_t> last_node_suffix_;
};

// `graph`, then the graphs nested in it, depth-first.
std::vector<Graph*> GraphsWithin(Graph& graph);

}  // namespace onnxsmith
