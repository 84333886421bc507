#include "analysis/diff/differences.h"

#include <algorithm>
#include <unordered_set>

#include "graph/types.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr int kListItemsShown = 16;

template <typename List, typename Show>
std::string ShortList(const List& list, const Show& show) {
  std::vector<std::string> items;
  for (int index = 0; index < std::min(list.size(), kListItemsShown); ++index) items.push_back(show(list[index]));
  if (list.size() > kListItemsShown) items.push_back(Text("... ", list.size(), " in all"));
  return Text("[", Join(items, ","), "]");
}

std::string AttributeSummary(const Attribute& attribute) {
  const onnx::AttributeProto& proto = attribute.proto;
  const auto real = [](float number) { return Text(ShortestDecimal(kFloat32, number)); };
  if (attribute.is_reference()) return Text("the caller's ", Quoted(proto.ref_attr_name()));
  if (!attribute.graphs.empty()) return Counted(attribute.graphs.size(), "graph");
  if (!attribute.tensors.empty()) return Counted(attribute.tensors.size(), "tensor");
  if (!attribute.sparse_tensors.empty()) return Counted(attribute.sparse_tensors.size(), "sparse tensor");
  if (proto.has_tp()) return Printable(TypeText(proto.tp()));
  if (proto.floats_size() > 0) return ShortList(proto.floats(), real);
  if (proto.strings_size() > 0) return ShortList(proto.strings(), [](const std::string& text) { return Quoted(text); });
  if (proto.ints_size() > 0) return ShortList(proto.ints(), [](int64_t number) { return Text(number); });
  if (proto.has_s() || proto.type() == onnx::AttributeProto::STRING) return Quoted(proto.s());
  if (proto.has_f() || proto.type() == onnx::AttributeProto::FLOAT) return real(proto.f());
  return proto.has_i() || proto.type() == onnx::AttributeProto::INT ? Text(proto.i()) : "[]";
}

// Writers differ in whether they spell out a zero or an empty text.
std::string AttributeBytes(const Attribute& attribute) {
  onnx::AttributeProto proto = attribute.proto;
  proto.set_i(proto.i());
  proto.set_f(proto.f());
  proto.mutable_s();
  proto.mutable_ref_attr_name();
  proto.clear_doc_string();
  return proto.SerializeAsString();
}

std::string OperatorName(const Node& node) {
  std::string name = IsDefaultDomain(node.domain()) ? node.op_type() : Text(node.domain(), ":", node.op_type());
  return Printable(node.header().overload().empty() ? name : Text(name, ":", node.header().overload()));
}

std::string NodeRemarks(const Node& node) {
  onnx::NodeProto header = node.header();
  header.clear_name();
  header.clear_op_type();
  header.clear_domain();
  header.clear_overload();
  header.mutable_doc_string();
  return header.SerializeAsString();
}

std::string SlotText(const Value* value) { return value == nullptr ? "nothing" : Quoted(value->name()); }

std::optional<TensorDifference> CompareInitializers(const Value& before, const Value& after) {
  const std::optional<Tensor>& left = before.initializer();
  const std::optional<Tensor>& right = after.initializer();
  if (left && right) return CompareTensors(*left, *right);
  if (!left && !right) return CompareTensors(*before.sparse_initializer(), *after.sparse_initializer());
  return TensorDifference{.summary = left ? "dense -> sparse" : "sparse -> dense"};
}

class Comparison {
 public:
  Comparison(const Model& before, const Model& after, bool ignore_names)
      : before_(before), after_(after), matching_(before, after), ignore_names_(ignore_names) {}

  Differences Compare() {
    found_.interface = CompareInterfaces(before_.graph(), after_.graph(), matching_);
    found_.metadata = CompareMetadata(before_, after_);
    CompareContent(before_.graph(), after_.graph());
    CompareOutputSources();
    for (const Graph* function : before_.functions()) {
      const Graph* twin = matching_.Twin(function);
      if (twin == nullptr) continue;
      CompareContent(*function, *twin);
      if (!HaveSamePorts(*function, *twin)) {
        found_.metadata.push_back(
            {Text("ports of function '", function->name(), "'"), PortsText(*function), PortsText(*twin)});
      }
    }
    if (retyped_ > 0) {
      found_.metadata.push_back({Text("recorded types, which differ for ", Counted(retyped_, "inner value"),
                                      ", such as '", retyped_example_.field, "'"),
                                 retyped_example_.before, retyped_example_.after});
    }
    return std::move(found_);
  }

 private:
  bool AreSame(const Value* before, const Value* after) const {
    if (before == nullptr || after == nullptr) return before == after;
    if (!before->is_defined() && !after->is_defined()) return before->name() == after->name();
    return matching_.Twin(before) == after;
  }

  // The interface compares by name, which says nothing of what stands behind a name.
  void CompareOutputSources() {
    const auto source = [](const Value& value) {
      return value.producer() == nullptr ? "no node"
                                         : Text("output ", value.output_index(), " of ", Describe(*value.producer()));
    };
    for (const Port& port : before_.graph().outputs()) {
      const Value* other = after_.graph().Resolve(port.value->name());
      if (other == nullptr || !other->is_output() || AreSame(port.value, other)) continue;
      found_.interface.push_back({Text("source of output '", other->name(), "'"), source(*port.value), source(*other)});
    }
  }

  // Of a subgraph or a function, where position is what counts.
  bool HaveSamePorts(const Graph& before, const Graph& after) const {
    const auto same = [&](const Port& left, const Port& right) {
      return AreSame(left.value, right.value) && TypeText(left.info->type()) == TypeText(right.info->type());
    };
    return std::equal(before.inputs().begin(), before.inputs().end(), after.inputs().begin(), after.inputs().end(),
                      same) &&
           std::equal(before.outputs().begin(), before.outputs().end(), after.outputs().begin(), after.outputs().end(),
                      same);
  }

  static std::string PortsText(const Graph& graph) {
    const auto list = [](const std::vector<Port>& ports) {
      std::vector<std::string> items;
      for (const Port& port : ports) {
        items.push_back(
            Text(Quoted(port.value->name()), port.info->has_type() ? " " + TypeText(port.info->type()) : ""));
      }
      return Printable(Join(items));
    };
    return Text("(", list(graph.inputs()), ") => (", list(graph.outputs()), ")");
  }

  void CompareContent(const Graph& before, const Graph& after) {
    CompareWeights(before, after);
    for (const Node* node : before.Nodes()) {
      if (const Node* twin = matching_.Twin(node)) {
        CompareNodes(*node, *twin);
      } else {
        found_.nodes.push_back({.before = node});
      }
    }
    for (const Node* node : after.Nodes()) {
      if (matching_.Twin(node) == nullptr) found_.nodes.push_back({.after = node});
    }
  }

  void CompareWeights(const Graph& before, const Graph& after) {
    for (const Value* value : before.Initializers()) {
      const Value* twin = matching_.Twin(value);
      if (twin == nullptr || !twin->is_initializer()) {
        found_.weights.push_back({.before = value});
        continue;
      }
      std::optional<TensorDifference> difference = CompareInitializers(*value, *twin);
      if (difference) changed_weights_.insert(value);
      if (difference || IsRenamed(value->name(), twin->name()))
        found_.weights.push_back({value, twin, std::move(difference)});
    }
    for (const Value* value : after.Initializers()) {
      const Value* twin = matching_.Twin(value);
      if (twin == nullptr || !twin->is_initializer()) found_.weights.push_back({.after = value});
    }
  }

  bool IsRenamed(const std::string& before, const std::string& after) const {
    return !ignore_names_ && before != after;
  }

  void CompareNodes(const Node& before, const Node& after) {
    NodeChange change{.before = &before, .after = &after};
    if (OperatorName(before) != OperatorName(after)) {
      change.details.push_back(Text("operator: ", OperatorName(before), " -> ", OperatorName(after)));
    }
    if (IsRenamed(before.name(), after.name())) {
      change.renamings.push_back(Text("name: ", Quoted(before.name()), " -> ", Quoted(after.name())));
    }
    CompareSlots(change);
    for (const Attribute& attribute : before.attributes()) CompareAttribute(attribute, change);
    for (const Attribute& attribute : after.attributes()) {
      if (before.attribute(attribute.name()) != nullptr) continue;
      change.details.push_back(Text(Printable(attribute.name()), ": unset -> ", AttributeSummary(attribute)));
    }
    if (NodeRemarks(before) != NodeRemarks(after)) change.details.emplace_back("its description or metadata differs");
    if (!change.details.empty() || !change.renamings.empty() || !change.weights.empty()) {
      found_.nodes.push_back(std::move(change));
    }
  }

  void CompareSlots(NodeChange& change) {
    const Node& before = *change.before;
    const Node& after = *change.after;
    for (size_t index = 0; index < std::max(before.inputs().size(), after.inputs().size()); ++index) {
      const Value* left = before.input(index);
      const Value* right = after.input(index);
      if (AreSame(left, right)) {
        if (changed_weights_.contains(left)) change.weights.push_back(left->name());
      } else if (SlotText(left) == SlotText(right)) {
        change.details.push_back(Text("input ", index, ": ", SlotText(left), " has another source"));
      } else {
        change.details.push_back(Text("input ", index, ": ", SlotText(left), " -> ", SlotText(right)));
      }
    }
    for (size_t index = 0; index < std::max(before.outputs().size(), after.outputs().size()); ++index) {
      const Value* left = before.output(index);
      const Value* right = after.output(index);
      const auto text = [&] { return Text("output ", index, ": ", SlotText(left), " -> ", SlotText(right)); };
      if (left == nullptr || right == nullptr) {
        if (left != right) change.details.push_back(text());
        continue;
      }
      if (IsRenamed(left->name(), right->name())) change.renamings.push_back(text());
      CompareRecordedTypes(*left, *right);
    }
  }

  // One edit can change thousands of these, so they are only counted.
  void CompareRecordedTypes(const Value& before, const Value& after) {
    if (before.is_output() || after.is_output()) return;
    const auto recorded = [](const Value& value) -> std::optional<std::string> {
      if (value.recorded_info() == nullptr) return std::nullopt;
      return TypeText(value.recorded_info()->type());
    };
    if (recorded(before) == recorded(after) || retyped_++ > 0) return;
    retyped_example_ = {before.name(), recorded(before).value_or("none"), recorded(after).value_or("none")};
  }

  void CompareAttribute(const Attribute& before, NodeChange& change) {
    const Attribute* after = change.after->attribute(before.name());
    const std::string name = Printable(before.name());
    if (after == nullptr || AttributeBytes(before) != AttributeBytes(*after)) {
      const std::string left = AttributeSummary(before);
      const std::string right = after == nullptr ? "unset" : AttributeSummary(*after);
      change.details.push_back(left == right ? Text(name, " differs: ", left) : Text(name, ": ", left, " -> ", right));
      return;
    }
    // The messages hold a placeholder for each tensor and graph, so these lists are equally long.
    for (size_t index = 0; index < before.tensors.size(); ++index) {
      NoteHeldTensor(CompareTensors(before.tensors[index], after->tensors[index]), name, change);
    }
    for (size_t index = 0; index < before.sparse_tensors.size(); ++index) {
      NoteHeldTensor(CompareTensors(before.sparse_tensors[index], after->sparse_tensors[index]), name, change);
    }
    for (size_t index = 0; index < before.graphs.size(); ++index) {
      CompareSubgraphs(*before.graphs[index], *after->graphs[index], name, change);
    }
  }

  void NoteHeldTensor(std::optional<TensorDifference> difference, const std::string& attribute, NodeChange& change) {
    if (!difference) return;
    const Value* before = change.before->output();
    const Value* after = change.after->output();
    if (!change.before->Is("Constant") || before == nullptr || after == nullptr) {
      change.details.push_back(Text(attribute, ": ", difference->summary));
      return;
    }
    changed_weights_.insert(before);
    change.weights.push_back(before->name());
    found_.weights.push_back({before, after, std::move(difference)});
  }

  void CompareSubgraphs(const Graph& before, const Graph& after, const std::string& attribute, NodeChange& change) {
    const auto nodes = static_cast<ptrdiff_t>(found_.nodes.size());
    CompareContent(before, after);
    const auto is_more_than_a_name = [](const NodeChange& inner) { return ChangeName(inner) != "renamed"; };
    if (!HaveSamePorts(before, after)) {
      change.details.push_back(Text(attribute, ": ", PortsText(before), " -> ", PortsText(after)));
    } else if (std::any_of(found_.nodes.begin() + nodes, found_.nodes.end(), is_more_than_a_name)) {
      change.details.push_back(Text(attribute, " has changed nodes"));
    }
  }

  const Model& before_;
  const Model& after_;
  Matching matching_;
  bool ignore_names_;
  Differences found_;
  std::unordered_set<const Value*> changed_weights_;
  size_t retyped_ = 0;
  FieldChange retyped_example_;
};

std::string_view NameOfChange(bool has_before, bool has_after, bool only_names) {
  if (!has_before) return "added";
  if (!has_after) return "removed";
  return only_names ? "renamed" : "changed";
}

}  // namespace

Differences CompareModels(const Model& before, const Model& after, bool ignore_names) {
  return Comparison(before, after, ignore_names).Compare();
}

bool DifferOnlyInNames(const Differences& differences) {
  const auto all_renamed = [](const auto& changes) {
    return std::all_of(changes.begin(), changes.end(),
                       [](const auto& change) { return ChangeName(change) == "renamed"; });
  };
  return !differences.empty() && all_renamed(differences.nodes) && all_renamed(differences.weights) &&
         all_renamed(differences.interface) && differences.metadata.empty();
}

std::string_view ChangeName(const NodeChange& change) {
  return NameOfChange(change.before != nullptr, change.after != nullptr,
                      change.details.empty() && change.weights.empty());
}

std::string_view ChangeName(const WeightChange& change) {
  return NameOfChange(change.before != nullptr, change.after != nullptr, !change.difference);
}

std::string_view ChangeName(const FieldChange& change) {
  return NameOfChange(change.before.has_value(), change.after.has_value(), change.renamed);
}

}  // namespace onnxsmith
