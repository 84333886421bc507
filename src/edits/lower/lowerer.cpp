#include "edits/lower/lowerer.h"

#include <algorithm>

#include "analysis/evaluate/evaluate.h"
#include "analysis/signature.h"
#include "edits/common/listed_initializers.h"
#include "edits/common/wiring.h"
#include "edits/model/onnx_bodies.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "rules/lowerings.h"

namespace onnxsmith::lower {
namespace {

constexpr size_t kLongestChain = 7;
// The rewrites that one node's search may try, beyond one for each node that they add.
constexpr size_t kMostFailedWays = 2000;
// Enough for a number for each channel, or a mask.
constexpr uint64_t kFreeFoldBytes = uint64_t{256} << 10;

// ONNX's bodies are written for every type and shape, so most have such nodes.
bool GivesItsInput(const Node& node, Shapes& shapes) {
  const std::string_view name = OperatorName(node);
  if (node.input(0) == nullptr || node.output() == nullptr) return false;
  if (name == "Cast" || name == "CastLike") {
    const ElementType type = shapes.ElementTypeOf(*node.input(0));
    return type != kUndefined && type == shapes.ElementTypeOf(*node.output());
  }
  const auto dims = name == "Expand" || HasTrait(node, trait::kReshapes) ? shapes.DimsOf(*node.input(0)) : std::nullopt;
  return name == "Identity" || (dims && dims == shapes.DimsOf(*node.output()));
}

std::optional<std::vector<Node*>> Spell(const Spelling& spelling, Node& node, Shapes& shapes) {
  if (node.input(0) == nullptr || node.output() == nullptr || node.HasAttributeReference()) return std::nullopt;
  NodeBuilder builder(node);
  std::vector<Value*> results = spelling.build(node, builder, shapes);
  if (results.size() != node.outputs().size()) return std::nullopt;
  const std::vector<Value*> outputs = node.outputs();
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index] == nullptr || !outputs[index]->is_read()) continue;
    Value& result = *results[index];
    if (result.is_read() || std::ranges::find(builder.nodes(), result.producer()) == builder.nodes().end()) {
      Bypass(*outputs[index], result);
    } else {
      HandOver(result, *outputs[index]);
    }
  }
  RemoveWithUnreadInputs(node);
  RemoveIfUnread(std::move(results));
  return builder.nodes();
}

}  // namespace

Lowerer::Lowerer(const Model& model, Judge judge, bool approximates)
    : shapes_(model, Shapes::Trust::kElementTypes), judge_(std::move(judge)), approximates_(approximates) {}

const std::vector<Lowerer::Way>& Lowerer::WaysFor(const Node& node) {
  const std::string_view name = OperatorName(node);
  const auto [entry, is_new] = ways_.try_emplace(name);
  std::vector<Way>& ways = entry->second;
  if (!is_new || name.empty()) return ways;
  for (const Spelling& spelling : Spellings()) {
    if (std::ranges::count(spelling.operators, name) > 0) ways.push_back({nullptr, &spelling});
  }
  for (const auto* rules : {&rules::Definitions(), &rules::Lowerings(), &rules::Approximations()}) {
    for (const rules::Rule& rule : *rules) {
      // The text is searched first, since reading every rule would take longer than most jobs do.
      if (rule.find.find(node.op_type()) != std::string_view::npos && rules::CanEndIn(rule, node.op_type()))
        ways.push_back({&rule, nullptr});
    }
  }
  ways.push_back({nullptr, nullptr});
  return ways;
}

bool Lowerer::HasWayFor(const Node& node) { return WaysFor(node).size() > 1 || HasTestedOnnxBody(node); }

std::optional<std::vector<Node*>> Lowerer::Take(const Way& way, Node& node) {
  if (way.spelling != nullptr) return node.graph().Opset() >= 7 ? Spell(*way.spelling, node, shapes_) : std::nullopt;
  if (way.rule == nullptr) return node.HasAttributeReference() ? std::nullopt : SpellOutByOnnxBody(node, shapes_);
  const auto match = way.rule->error == 0 || approximating_ ? rules::Find(*way.rule, node, shapes_) : std::nullopt;
  return match ? std::optional(rules::Replace(*match)) : std::nullopt;
}

// What can be computed now needs no operator. A large result is computed only if it `must` be, and replaces its inputs.
bool Lowerer::Fold(Node& node, bool must) {
  if (node.outputs().size() != 1 || node.output() == nullptr || node.output()->is_output() || node.inputs().empty())
    return false;
  Value& output = *node.output();
  std::vector<std::optional<Tensor>> inputs;
  uint64_t room = kFreeFoldBytes;
  bool constant = CanEvaluate(node) && OperatorName(node) != "DequantizeLinear";
  for (const Value* input : node.inputs()) {
    inputs.push_back(ConstantOf(input));
    constant = constant && (input == nullptr || (inputs.back() && !MayBeFed(*input)));
    if (must && inputs.back()) room += inputs.back()->byte_size();
  }
  std::optional<Tensor> result;
  if (const auto results = constant ? Evaluate(node, inputs, room) : std::nullopt) {
    result = results->front();
  } else if (HasTrait(node, trait::kReadsShape)) {
    const auto sizes = shapes_.ContentsOf(output);
    const auto numbers = sizes ? ConstantsOf(*sizes) : std::nullopt;
    const auto shape = shapes_.StaticShapeOf(output);
    if (numbers && shape) result = Tensor::FromInts(kInt64, *shape, *numbers);
  }
  if (!result) return false;
  DefineAsConstant(output, *result);
  RemoveWithUnreadInputs(node);
  return true;
}

// Sees to it that a new node runs.
bool Lowerer::Settle(Node& node) {
  if (node.removed() || Fold(node, false)) return true;
  // An operator may have learned this type only in a later opset.
  const bool is_valid = TypeConflict(node, [&](const Value& value) { return shapes_.ElementTypeOf(value); }).empty();
  if (is_valid && ObjectionTo(node).empty()) return true;
  if (GivesItsInput(node, shapes_) && !BypassNeedsIdentity(*node.output(), *node.input(0))) {
    Bypass(*node.output(), *node.input(0));
    RemoveWithUnreadInputs(node);
    return true;
  }
  return Search(node);
}

bool Lowerer::Search(Node& node) {
  if (Fold(node, true)) return true;
  const std::string op_type = node.op_type();
  const std::vector<Way>& ways = WaysFor(node);
  // What fails within a chain may do so only because the chain has used a way up.
  size_t own_start = 0;
  size_t& next = chain_.empty() ? first_ways_[SignatureOf(node)] : own_start;
  for (; next < ways.size() && chain_.size() < kLongestChain && steps_ < kMostFailedWays; ++next) {
    const Way& way = ways[next];
    if (std::ranges::find(chain_, &way) != chain_.end()) continue;
    Transaction trial(node.model().journal());
    const auto added = Take(way, node);
    if (!added) continue;
    const size_t applied_before = applied_.size();
    const std::string_view name = way.rule != nullptr       ? way.rule->name
                                  : way.spelling != nullptr ? way.spelling->name
                                                            : "onnxBody";
    applied_.push_back({op_type, name, way.rule != nullptr ? way.rule->error : 0});
    chain_.push_back(&way);
    const bool settled = std::ranges::all_of(*added, [&](Node* each) { return Settle(*each); });
    chain_.pop_back();
    if (settled) {
      trial.Commit();
      return true;
    }
    applied_.resize(applied_before);
    ++steps_;
  }
  if (chain_.size() == 1 && op_type != origin_) dead_ends_[origin_].insert(op_type);
  return false;
}

std::string Lowerer::SignatureOf(const Node& node) {
  std::string signature = Text(OperatorName(node), ' ', node.graph().Opset(), approximating_ ? " ~" : "");
  for (const Attribute& attribute : node.attributes()) signature += attribute.proto.SerializeAsString();
  const auto add = [&](const Value* value) {
    const auto dims = value != nullptr ? shapes_.DimsOf(*value) : std::nullopt;
    signature += value == nullptr ? "|" : Text('|', NameOf(shapes_.ElementTypeOf(*value)), dims ? DimsText(*dims) : "");
  };
  for (const Value* input : node.inputs()) {
    add(input);
    const auto constant = ConstantOf(input);
    if (constant)
      signature += constant->readable() && constant->byte_size() <= 64 && constant->type() != kString
                       ? "=" + constant->Bytes()
                       : "=";
  }
  // Their shapes are asked for now, while the node that tells most about them is there.
  for (const Value* output : node.outputs()) {
    add(output);
    if (output != nullptr) signature += output->is_output() ? 'o' : output->is_read() ? 'r' : '-';
  }
  return signature;
}

bool Lowerer::Lower(Node& node) {
  origin_ = node.op_type();
  for (const bool approximating : {false, true}) {
    approximating_ = approximating;
    steps_ = 0;
    if ((!approximating || approximates_) && Search(node)) return true;
  }
  return false;
}

bool Lowerer::CouldApproximate(Node& node) {
  if (approximates_) return false;
  const Transaction trial(node.model().journal());
  const size_t applied_before = applied_.size();
  origin_ = node.op_type();
  approximating_ = true;
  steps_ = 0;
  const bool found = Search(node);
  applied_.resize(applied_before);
  return found;
}

std::set<std::string> Lowerer::DeadEndsOf(const std::string& op_type) const {
  const auto found = dead_ends_.find(op_type);
  return found != dead_ends_.end() ? found->second : std::set<std::string>();
}

}  // namespace onnxsmith::lower
