// A search with backtracking, from the root towards the inputs. What is left to match is a list of goals on the stack,
// so a failure anywhere, even of the rule's condition, returns to the last choice of order or grouping.
#include <algorithm>
#include <array>

#include "analysis/basics.h"
#include "graph/schemas.h"
#include "graph/types.h"
#include "rules/constants.h"
#include "rules/rule.h"
#include "rules/screening.h"
#include "rules/writer.h"
#include "support/text.h"
#include "tensor/compare.h"

namespace onnxsmith::rules {
namespace {

constexpr size_t kMostSteps = 50000;
// How many more nodes than the rule's a product or sum of the model may have.
constexpr size_t kMostExtraNodes = 6;

// `term` must stand for what `reader` has in one of its slots.
struct Goal {
  size_t term;
  Binding found;
  const Node* reader;
  std::string_view name;
  const Goal* next;
};

// An operand of a product or sum of the model, still to be placed.
struct Operand {
  Value* value;
  bool inverse;
  const Node* reader;
  const Operand* next;
};

struct Regrouping {
  const Group* group;
  const Node* top;
  const Operand* pending;
  const Goal* goals;
  double number;
  size_t number_count = 0;
  size_t opened = 0;
  uint32_t placed = 0;  // A bit for each part.
};

// Whether the node would mean the same without the attribute.
bool IsImplied(const Node& node, const Attribute& attribute) {
  const auto all_are = [&](int64_t number) {
    return std::ranges::all_of(attribute.proto.ints(), [&](int64_t each) { return each == number; });
  };
  if (HasTrait(node, trait::kSlides)) {
    if (attribute.name() == "strides" || attribute.name() == "dilations") return all_are(1);
    if (attribute.name() == "pads") return all_are(0);
    if (attribute.name() == "kernel_shape") return HasTrait(node, trait::kConvolves);
  }
  return IsDefault(SchemaOf(node), attribute);
}

// A symbol stands for any size.
bool FitsDeclaration(const Value& value, const onnx::TypeProto& declared, Shapes& shapes) {
  const onnx::TypeProto::Tensor& tensor = declared.tensor_type();
  if (tensor.elem_type() != kUndefined && tensor.elem_type() != shapes.ElementTypeOf(value)) return false;
  if (!tensor.has_shape()) return true;
  const auto dims = shapes.DimsOf(value);
  return dims && std::ranges::equal(*dims, tensor.shape().dim(), [](const Dim& size, const auto& dim) {
           return !IsFixedSize(dim) || size.constant() == dim.dim_value();
         });
}

std::string BindingText(const Binding& binding) {
  const std::optional<Tensor> tensor = binding.Constant();
  if (tensor && tensor->type() == kString && tensor->element_count() == 1) return Quoted(tensor->Strings()[0]);
  if (tensor && IsInteger(tensor->type()) && tensor->element_count() <= 8)
    return tensor->rank() == 0 ? Text(tensor->Ints()[0]) : ListText(tensor->Ints());
  if (tensor && IsFloat(tensor->type()) && tensor->element_count() == 1)
    return Text(tensor->Doubles()[0], tensor->rank() == 0 ? "" : Text(" of shape ", ListText(tensor->shape())));
  if (binding.value != nullptr) return Quoted(binding.value->name());
  return tensor ? Text("a constant of shape ", ListText(tensor->shape())) : "nothing";
}

}  // namespace

class Matcher {
 public:
  Matcher(const Rule& rule, Node& root, Shapes& shapes, Mismatch* why)
      : match_(rule, root, shapes), sides_(rule.sides.get()), why_(why), bound_(sides_->terms.size()) {
    match_.nodes_.clear();
  }

  std::optional<Match> Run() {
    const size_t output = sides_->find.outputs[0];
    const PatternNode& last = *sides_->find.ProducerOf(output);
    const auto place = static_cast<size_t>(std::ranges::find(last.outputs, output) - last.outputs.begin());
    if (match_.root().output(place) != nullptr)
      Solve(Goal{output, {match_.root().output(place)}, &match_.root(), "", nullptr});
    if (steps_ > kMostSteps && why_ != nullptr)
      *why_ = {&match_.root(), "could be read in too many ways to try them all", 1};
    return std::move(result_);
  }

 private:
  // Takes back, when it goes, what was matched since it was made.
  class Attempt {
   public:
    explicit Attempt(Matcher& matcher)
        : matcher_(&matcher),
          terms_(matcher.trail_.size()),
          nodes_(matcher.match_.nodes_.size()),
          progress_(matcher.progress_) {}
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt() {
      for (; matcher_->trail_.size() > terms_; matcher_->trail_.pop_back()) {
        matcher_->bound_[matcher_->trail_.back()] = false;
        matcher_->match_.bindings_[matcher_->trail_.back()] = {};
      }
      matcher_->match_.nodes_.resize(nodes_);
      matcher_->progress_ = progress_;
    }

   private:
    Matcher* matcher_;
    size_t terms_;
    size_t nodes_;
    size_t progress_;
  };

  template <typename Reason>
  bool Fail(const Node& node, const Reason& reason) {
    if (why_ != nullptr && (why_->node == nullptr || progress_ > why_->nodes_matched || (complete_ && !was_complete_)))
      *why_ = {&node, reason(), progress_};
    was_complete_ = was_complete_ || complete_;
    return false;
  }

  bool Unexpected(const Goal& goal, const auto& expected) {
    return Fail(*goal.reader, [&] {
      return Text("has ", BindingText(goal.found), goal.name.empty() ? " as an input" : Text(" as ", Quoted(goal.name)),
                  ", where the pattern has ", expected());
    });
  }

  void Bind(size_t term, Binding binding) {
    bound_[term] = true;
    trail_.push_back(term);
    match_.bindings_[term] = std::move(binding);
  }

  Shapes& shapes() const { return match_.shapes(); }

  // An axis may be counted from either end.
  bool NameSameAxes(const Goal& goal, const Binding& expected) const {
    if (goal.name != "axis" && goal.name != "axes") return false;
    const auto given = goal.found.Constant();
    const auto wanted = expected.Constant();
    const Value* data = goal.reader->Is("Unsqueeze") ? goal.reader->output() : goal.reader->input(0);
    const auto dims = data != nullptr && OperatorOf(*goal.reader) != nullptr ? shapes().DimsOf(*data) : std::nullopt;
    // OneHot counts in its result, as Unsqueeze does.
    if (!given || !wanted || !dims || !IsInteger(given->type()) || !IsInteger(wanted->type()) ||
        goal.reader->Is("OneHot"))
      return false;
    return std::ranges::equal(given->Ints(), wanted->Ints(), [&](int64_t left, int64_t right) {
      return AxisWithin(left, dims->size()) && AxisWithin(left, dims->size()) == AxisWithin(right, dims->size());
    });
  }

  bool MeetsLiteral(const Goal& goal, const Binding& literal) const {
    const Tensor& tensor = *literal.tensor;
    const bool is_scalar = literal.adapts() || (tensor.rank() == 0 && tensor.type() != kString &&
                                                HasTrait(*goal.reader, trait::kBroadcasts));
    if (!is_scalar || goal.found.value == nullptr)
      return HaveSameElements(goal.found, literal) || NameSameAxes(goal, literal);
    const auto number = ScalarFor(*goal.reader, *goal.found.value, shapes());
    return number && IsNear(*number, tensor.Doubles()[0], shapes().ElementTypeOf(*goal.found.value));
  }

  bool MeetsEarlier(const Goal& goal) const {
    const Binding& earlier = match_.bindings_[goal.term];
    if (earlier.value == goal.found.value && !earlier.tensor && !goal.found.tensor) return true;
    if (sides_->find.ProducerOf(goal.term) != nullptr) return false;
    const auto first = earlier.Constant();
    const auto second = goal.found.Constant();
    return first && second && (HaveSameContent(*first, *second) || NameSameAxes(goal, earlier));
  }

  bool Continue(const Goal* goal) { return goal != nullptr ? Solve(*goal) : MatchRemainingNodes(); }

  bool Solve(const Goal& goal) {
    if (++steps_ > kMostSteps) return false;
    const Term& term = sides_->terms[goal.term];
    if (!term.literal.absent())
      return MeetsLiteral(goal, term.literal) ? Continue(goal.next)
                                              : Unexpected(goal, [&] { return BindingText(term.literal); });
    if (bound_[goal.term]) {
      if (MeetsEarlier(goal)) return Continue(goal.next);
      return Unexpected(
          goal, [&] { return Text(Quoted(term.name), ", which is ", BindingText(match_.bindings_[goal.term])); });
    }
    if (const PatternNode* pattern = sides_->find.ProducerOf(goal.term)) return MatchProducer(*pattern, goal);
    const bool may_be_absent = term.optional || (term.variable && !goal.name.empty());
    if (goal.found.absent() ? !may_be_absent : term.variable && !goal.found.Constant())
      return Unexpected(goal, [&] { return term.variable ? "a constant" : Quoted(term.name); });
    const Attempt attempt(*this);
    Bind(goal.term, goal.found);
    return Continue(goal.next);
  }

  bool HasOperator(const Node& node, const PatternNode& pattern) const {
    if (node.op_type() != pattern.op_type || UsualDomain(node.domain()) != pattern.domain) return false;
    return sides_->matches_opaque || OperatorOf(node) != nullptr;
  }

  bool MatchProducer(const PatternNode& pattern, const Goal& goal) {
    Value* value = goal.found.value;
    Node* node = value != nullptr ? value->producer() : nullptr;
    if (node != nullptr && pattern.group && IsOpenable(*node, *pattern.group) &&
        IsFloat(shapes().ElementTypeOf(*value))) {
      const Attempt attempt(*this);
      Bind(goal.term, goal.found);
      ++progress_;
      return Open(*node, false, {&*pattern.group, node, nullptr, goal.next, pattern.group->is_sum ? 0.0 : 1.0});
    }
    const size_t place = value != nullptr ? value->output_index() : 0;
    if (node == nullptr || !HasOperator(*node, pattern) || place >= pattern.outputs.size() ||
        pattern.outputs[place] != goal.term) {
      return Unexpected(
          goal, [&] { return Text(Quoted(sides_->terms[goal.term].name), " from ", Printable(pattern.op_type)); });
    }
    return MatchNode(pattern, *node, goal.next);
  }

  std::string_view FaultOf(const PatternNode& pattern, const Node& node, const Attribute& attribute) const {
    if (attribute.is_reference()) return "which its function's caller gives";
    const Goal given{kNone, BindingOf(attribute), &node, attribute.name(), nullptr};
    if (std::ranges::find(pattern.slots, attribute.name(), &Slot::name) != pattern.slots.end())
      return given.found.absent() ? "of a kind that a pattern cannot hold" : "";
    const bool is_implied =
        IsImplied(node, attribute) || NameSameAxes(given, DefaultOf(SchemaOf(node), attribute.name()));
    return is_implied ? "" : "which the pattern lacks";
  }

  // Whether the node has nothing that bears on its results and that the pattern leaves out.
  bool HasNothingElse(const PatternNode& pattern, const Node& node) {
    for (const Attribute& attribute : node.attributes()) {
      const std::string_view fault = FaultOf(pattern, node, attribute);
      if (!fault.empty())
        return Fail(node, [&] { return Text("has the attribute ", Quoted(attribute.name()), ", ", fault); });
    }
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      if (node.input(index) == nullptr || std::ranges::find(pattern.slots, index, &Slot::index) != pattern.slots.end())
        continue;
      return Fail(
          node, [&] { return Text("has the input ", Quoted(node.input(index)->name()), ", which the pattern lacks"); });
    }
    // The number of outputs tells a Split where to cut, and an old BatchNormalization whether to train.
    const bool counts = OperatorOf(node) == nullptr || node.Is("Split") || node.Is("BatchNormalization");
    if (!counts || node.outputs().size() == pattern.outputs.size() || (!node.Is("Split") && node.outputs().size() == 1))
      return true;
    return Fail(
        node, [&] { return Text("has ", Counted(node.outputs().size(), "output"), ", not ", pattern.outputs.size()); });
  }

  bool MatchNode(const PatternNode& pattern, Node& node, const Goal* next) {
    const Attempt attempt(*this);
    ++progress_;
    if (!HasNothingElse(pattern, node)) return false;
    match_.nodes_.push_back(&node);
    for (size_t index = 0; index < pattern.outputs.size(); ++index) {
      if (pattern.outputs[index] != kNone) Bind(pattern.outputs[index], {node.output(index)});
    }
    std::vector<Goal> goals;
    goals.reserve(pattern.slots.size());
    for (const Slot& slot : pattern.slots) {
      const Attribute* attribute = slot.name.empty() ? nullptr : node.attribute(slot.name);
      Binding found = attribute != nullptr ? BindingOf(*attribute) : Binding{node.input(slot.index)};
      if (found.absent() && !slot.name.empty()) found = DefaultOf(SchemaOf(node), slot.name);
      goals.push_back({slot.term, std::move(found), &node, slot.name, next});
      if (goals.size() > 1) goals[goals.size() - 2].next = &goals.back();
    }
    if (Continue(goals.empty() ? next : goals.data())) return true;
    if (goals.size() != 2 || node.inputs().size() != 2 || !node.attributes().empty() ||
        !HasTrait(node, trait::kCommutative))
      return false;
    std::swap(goals[0].found, goals[1].found);
    return Solve(goals[0]);
  }

  std::optional<double> Exponent(const Node& pow) const {
    return pow.input(1) != nullptr ? ScalarFor(pow, *pow.input(1), shapes()) : std::nullopt;
  }

  bool IsOpenable(const Node& node, const Group& group) const {
    const auto arithmetic = ArithmeticOf(node.op_type());
    if (!arithmetic || arithmetic->is_sum != group.is_sum || !node.attributes().empty() ||
        OperatorName(node) != node.op_type())
      return false;
    if (node.inputs().empty() || node.inputs().size() > 8 || std::ranges::count(node.inputs(), nullptr) > 0)
      return false;
    return node.op_type() != "Pow" || FactorsOfPower(Exponent(node)) > 0;
  }

  // Puts the node's operands in place of its result.
  bool Open(Node& node, bool inverse, Regrouping state) {
    const Attempt attempt(*this);
    match_.nodes_.push_back(&node);
    ++state.opened;
    const bool is_power = node.op_type() == "Pow";
    const size_t first_inverse = ArithmeticOf(node.op_type())->first_inverse;
    std::array<Operand, 8> operands{};
    for (size_t index = is_power ? FactorsOfPower(Exponent(node)) : node.inputs().size(); index-- > 0;) {
      operands[index] = {node.input(is_power ? 0 : index), inverse != (index >= first_inverse), &node, state.pending};
      state.pending = &operands[index];
    }
    return Regroup(state);
  }

  // Each operand is one of the group's parts, joins its number, or is a product or sum to look into.
  bool Regroup(Regrouping state) {
    if (++steps_ > kMostSteps) return false;
    if (state.pending == nullptr) return EndRegrouping(state);
    const Group& group = *state.group;
    const Operand& operand = *std::exchange(state.pending, state.pending->next);
    size_t tried = kNone;
    for (size_t index = 0; index < group.parts.size(); ++index) {
      const auto [term, inverse] = group.parts[index];
      if ((state.placed >> index & 1U) != 0 || inverse != operand.inverse || term == tried ||
          (why_ == nullptr && !MayStandFor(*sides_, term, operand.value)))
        continue;
      tried = term;
      const Goal goal{term, {operand.value}, operand.reader, "", state.goals};
      Regrouping placed = state;
      placed.goals = &goal;
      placed.placed |= 1U << index;
      if (Regroup(placed)) return true;
    }
    Node* producer = operand.value->producer();
    if (producer != nullptr && state.opened < group.node_count + kMostExtraNodes && IsOpenable(*producer, group))
      return Open(*producer, operand.inverse, state);
    // Models add and subtract a large number in order to round, so a sum may have no more numbers than the rule's.
    const bool has_room = !group.is_sum || state.number_count < group.number_count;
    const auto number = has_room ? ScalarFor(*operand.reader, *operand.value, shapes()) : std::nullopt;
    if (!number) {
      return Fail(*operand.reader,
                  [&] { return Text("has the operand ", BindingText({operand.value}), ", which the pattern lacks"); });
    }
    state.number = Combined(group.is_sum, state.number, *number, operand.inverse);
    ++state.number_count;
    return Regroup(state);
  }

  bool EndRegrouping(const Regrouping& state) {
    const Group& group = *state.group;
    if (state.placed + 1 != 1U << group.parts.size())
      return Fail(*state.top, [] { return "has fewer operands than the pattern"; });
    const Attempt attempt(*this);
    progress_ += group.node_count - 1;
    if (IsNear(state.number, group.number, shapes().ElementTypeOf(*state.top->output()))) return Continue(state.goals);
    // The rest is tried all the same, to tell how near the match is.
    if (why_ == nullptr || wrong_number_) return false;
    wrong_number_ = {state.top, Text(group.is_sum ? "adds " : "multiplies by ", state.number,
                                     ", where the pattern has ", group.number)};
    Continue(state.goals);
    wrong_number_.reset();
    return false;
  }

  // Nodes that the first output does not depend on are sought among the readers of what is matched.
  bool MatchRemainingNodes() {
    bool remains = false;
    for (const PatternNode& pattern : sides_->find.nodes) {
      if (pattern.leads_to_root || bound_[pattern.outputs[0]]) continue;
      remains = true;
      const auto anchor = std::ranges::find_if(
          pattern.slots, [&](const Slot& slot) { return match_.bindings_[slot.term].value != nullptr; });
      if (anchor == pattern.slots.end()) continue;
      const Value& value = *match_.bindings_[anchor->term].value;
      for (Node* reader : value.Consumers()) {
        if (std::ranges::find(match_.nodes_, reader) == match_.nodes_.end() && HasOperator(*reader, pattern) &&
            MatchNode(pattern, *reader, nullptr))
          return true;
      }
      return Fail(match_.root(), [&] {
        return Text("has no ", Printable(pattern.op_type), " beside it that reads ", Quoted(value.name()));
      });
    }
    if (remains) return Fail(match_.root(), [] { return "shares no value with the rest of the pattern"; });
    complete_ = true;
    const bool holds = wrong_number_ ? Fail(*wrong_number_->first, [&] { return wrong_number_->second; })
                                     : IsSelfContained() && Conclude();
    complete_ = false;
    return holds;
  }

  bool IsMatched(const Node* node) const { return std::ranges::find(match_.nodes_, node) != match_.nodes_.end(); }

  bool IsResult(const Value* value) const {
    return std::ranges::any_of(sides_->find.outputs,
                               [&](size_t term) { return match_.bindings_[term].value == value; });
  }

  bool MayBeShared(const Value* value) const {
    for (size_t term = 0; term < bound_.size(); ++term) {
      if (sides_->terms[term].shared && match_.bindings_[term].value == value) return true;
    }
    return false;
  }

  // Whether nothing else needs what goes.
  bool IsSelfContained() {
    for (const Node* node : match_.nodes_) {
      for (const Value* value : node->outputs()) {
        if (value == nullptr || MayBeShared(value)) continue;
        if (&node->graph() != &match_.root().graph()) return Fail(*node, [] { return "lies outside the subgraph"; });
        if (IsResult(value)) continue;
        if (value->is_output())
          return Fail(*node, [&] { return Text("makes ", Quoted(value->name()), ", which is an output"); });
        for (const Use& use : value->uses()) {
          if (!IsMatched(use.node))
            return Fail(*node, [&] {
              return Text("makes ", Quoted(value->name()), ", which ", Describe(*use.node), " reads too");
            });
        }
      }
    }
    return true;
  }

  // The new nodes go after every input and before every reader of a result: at the first result, or at the last.
  bool FindPosition(Match& match) {
    const std::vector<Value*> results = match.Results();
    const auto [first, last] = std::ranges::minmax(
        results, [](const Value* a, const Value* b) { return a->producer()->IsBefore(*b->producer()); });
    Graph& graph = match.root().graph();
    const auto comes_in_time = [&](const Binding& input) {
      const Node* producer = input.value != nullptr ? input.value->producer() : nullptr;
      return producer == nullptr || &producer->graph() != &graph || producer->IsBefore(*first->producer());
    };
    const auto inputs = std::span(match.bindings_).first(sides_->input_count);
    match.position_ = first->producer();
    if (first->producer() == last->producer() || std::ranges::all_of(inputs, comes_in_time)) return true;
    match.position_ = last->producer();
    for (const Value* result : results) {
      const bool is_input = std::ranges::find(inputs, result, &Binding::value) != inputs.end();
      for (const Use& use : result->uses()) {
        if (!is_input && (IsMatched(use.node) || match.position_->IsBefore(*graph.AncestorOf(*use.node)))) continue;
        return Fail(*use.node,
                    [&] { return Text("needs ", Quoted(result->name()), " before the pattern has all its inputs"); });
      }
    }
    return true;
  }

  bool Conclude() {
    const Rule& rule = match_.rule();
    const Value* first = sides_->input_count > 0 ? match_.bindings_[0].value : nullptr;
    if (!rule.types.empty()) {
      const ElementType type = first != nullptr ? shapes().ElementTypeOf(*first) : kUndefined;
      if (std::ranges::find(rule.types, type) == rule.types.end())
        return Fail(match_.root(),
                    [&] { return Text("works on ", type == kUndefined ? "an unknown type" : NameOf(type)); });
    }
    for (size_t term = 0; term < sides_->input_count; ++term) {
      const onnx::TypeProto& declared = sides_->terms[term].declared;
      const Value* input = match_.bindings_[term].value;
      if (input == nullptr || FitsDeclaration(*input, declared, shapes())) continue;
      return Fail(match_.root(), [&] {
        return Text("depends on ", Quoted(input->name()), " of ", TypeText(shapes().TypeOf(*input)),
                    ", where the pattern declares ", TypeText(declared), " (empty brackets allow any shape)");
      });
    }
    Match match = match_;
    if (!FindPosition(match)) return false;
    if (rule.when != nullptr && !rule.when(match))
      return Fail(match.root(),
                  [&] { return match.objection_.empty() ? "does not meet the rule's condition" : match.objection_; });
    if (std::string obstacle = ObstacleTo(match, sides_->put); !obstacle.empty())
      return Fail(match.root(), [&] { return obstacle; });
    result_ = std::move(match);
    return true;
  }

  Match match_;
  const Sides* sides_;
  Mismatch* why_;
  std::vector<bool> bound_;
  std::vector<size_t> trail_;
  size_t steps_ = 0;
  size_t progress_ = 0;  // Nodes of the pattern that are matched.
  // Whether the whole graph is matched now, and whether a failure after that has been reported.
  bool complete_ = false;
  bool was_complete_ = false;
  std::optional<std::pair<const Node*, std::string>> wrong_number_;
  std::optional<Match> result_;
};

std::optional<Match> Find(const Rule& rule, Node& root, Shapes& shapes, Mismatch* why) {
  if (why != nullptr) *why = {};
  if (root.graph().Opset() < rule.since) {
    if (why != nullptr) *why = {&root, Text("is of an opset before ", rule.since)};
    return std::nullopt;
  }
  if (why == nullptr && !MayEndIn(SidesOf(rule), root)) return std::nullopt;
  return Matcher(rule, root, shapes, why).Run();
}

}  // namespace onnxsmith::rules
