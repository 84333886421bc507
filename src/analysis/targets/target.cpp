#include "analysis/targets/target.h"

#include <algorithm>

#include "analysis/targets/sheet.h"
#include "graph/constants.h"
#include "graph/schemas.h"
#include "operators/traits.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// How far back a value is followed to constants, and how many inputs a node on the way may have.
constexpr int kConstantDepth = 4;
constexpr size_t kMostFoldedInputs = 8;

Json StepOf(std::string_view operation) { return Json::object({{"op", operation}}); }

bool IsFolded(const Node& node, Shapes& shapes, int depth);

bool IsKnownAhead(const Value& value, Shapes& shapes, int depth) {
  if (ConstantOf(&value)) return true;
  if (const auto contents = shapes.ContentsOf(value); contents && ConstantsOf(*contents)) return true;
  return depth > 0 && value.producer() != nullptr && IsFolded(*value.producer(), shapes, depth - 1);
}

bool IsFolded(const Node& node, Shapes& shapes, int depth) {
  if (OperatorOf(node) == nullptr || HasTrait(node, trait::kRandom) || !node.Subgraphs().empty()) return false;
  return node.inputs().size() <= kMostFoldedInputs && std::ranges::all_of(node.inputs(), [&](const Value* input) {
           return input == nullptr || IsKnownAhead(*input, shapes, depth);
         });
}

std::string PlaceText(const Demand& demand) {
  if (demand.place == Demand::Place::kAttribute) return Quoted(demand.attribute);
  return Text(demand.place == Demand::Place::kInput ? "input " : "output ", demand.index);
}

std::string Either(const std::vector<std::string_view>& values) {
  return Join(std::vector<std::string>(values.begin(), values.end()), " or ");
}

// What ends "the target has no Conv ..."; empty if the demand is met, or may be.
std::string UnmetOfAttribute(const Demand& demand, const Node& node) {
  const Attribute* given = node.attribute(demand.attribute);
  if (demand.kind == Demand::Kind::kAbsent) return given != nullptr ? Text("with ", PlaceText(demand)) : "";
  const onnx::OpSchema* schema = SchemaOf(node);
  const std::string name(demand.attribute);
  const bool has_default = schema != nullptr && schema->attributes().contains(name);
  if (given != nullptr ? given->is_reference() : !has_default) return "";
  const onnx::AttributeProto& proto = given != nullptr ? given->proto : schema->attributes().at(name).default_value;
  std::vector<std::string> values(proto.strings().begin(), proto.strings().end());
  for (const int64_t number : proto.ints()) values.push_back(Text(number));
  if (proto.has_i()) values.push_back(Text(proto.i()));
  if (proto.has_f()) values.push_back(Text(double{proto.f()}));
  if (proto.has_s()) values.push_back(proto.s());
  const bool met = std::ranges::all_of(
      values, [&](const std::string& value) { return std::ranges::count(demand.values, value) > 0; });
  return met ? "" : Text("with ", PlaceText(demand), " other than ", Either(demand.values));
}

std::string Unmet(const Demand& demand, const Node& node, Shapes& shapes, bool widens_float16) {
  if (demand.place == Demand::Place::kAttribute) return UnmetOfAttribute(demand, node);
  const Value* value = demand.place == Demand::Place::kInput ? node.input(demand.index) : node.output(demand.index);
  if (value == nullptr) return "";
  if (demand.kind == Demand::Kind::kAbsent) return Text("with ", PlaceText(demand));
  if (demand.kind == Demand::Kind::kConstant)
    return IsKnownAhead(*value, shapes, kConstantDepth) ? "" : Text("whose ", PlaceText(demand), " is not constant");
  if (demand.kind == Demand::Kind::kRank) {
    const std::optional<Dims> dims = shapes.DimsOf(*value);
    if (!dims || std::ranges::count(demand.values, Text(dims->size())) > 0) return "";
    return Text("whose ", PlaceText(demand), " has other than ", Either(demand.values), " axes");
  }
  if (demand.kind == Demand::Kind::kPerHead) {
    const bool is_shared = DimAt(shapes.DimsOf(*value), 1) == Dim(1) && node.Int("num_heads", 1) > 1;
    return is_shared ? Text("whose ", PlaceText(demand), " is shared by its heads") : "";
  }
  const ElementType type = shapes.ElementTypeOf(*value);
  const auto takes = [&](ElementType each) { return std::ranges::count(demand.types, each) > 0; };
  if (type == kUndefined || takes(type) || (type == kFloat16 && widens_float16 && takes(kFloat32))) return "";
  return Text("whose ", PlaceText(demand), " is ", NameOf(type));
}

// The opset nearest to the node's in which the kernel serves.
int64_t OpsetFor(const Kernel& kernel, const Node& node, int64_t version, const TargetSheet& sheet) {
  if (version < kernel.first) return std::max(kernel.first, sheet.oldest_opset);
  const int64_t last = version <= kernel.last ? kernel.last_opset : NextSchemaVersion(node.op_type(), kernel.last) - 1;
  return sheet.newest_opset != 0 ? std::min(last, sheet.newest_opset) : last;
}

std::optional<Objection> JudgeUnchecked(const Kernel& kernel, const Node& node, Shapes& shapes) {
  for (const Demand& demand : kernel.unchecked) {
    const std::string unmet = Unmet(demand, node, shapes, false);
    if (unmet.empty()) continue;
    return Objection{kTargetFault,
                     Text("the target takes a ", Printable(QualifiedOperator(node)), " ", unmet,
                          ", and then fails or gives wrong results"),
                     Json()};
  }
  return std::nullopt;
}

std::optional<Objection> JudgeByKernels(const TargetSheet& sheet, const std::vector<Kernel>& kernels, const Node& node,
                                        Shapes& shapes) {
  const onnx::OpSchema* schema = SchemaOf(node);
  const int64_t opset = node.graph().Opset(node.domain());
  const int64_t version = schema != nullptr ? schema->SinceVersion() : std::max<int64_t>(opset, 1);
  const std::string name = Printable(QualifiedOperator(node));
  std::optional<int64_t> other_opset;
  // The failure of the kernel that comes nearest.
  std::optional<Objection> nearest;
  size_t most_met = 0;
  for (const Kernel& kernel : kernels) {
    const bool serves = version >= kernel.first && version <= kernel.last && opset <= kernel.last_opset;
    size_t met = 0;
    std::string unmet;
    while (met < kernel.demands.size() &&
           (unmet = Unmet(kernel.demands[met], node, shapes, sheet.widens_float16)).empty())
      ++met;
    if (unmet.empty() && serves) return JudgeUnchecked(kernel, node, shapes);
    if (unmet.empty() && schema != nullptr && IsDefaultDomain(node.domain())) {
      const int64_t other = OpsetFor(kernel, node, version, sheet);
      if (!other_opset || std::abs(other - opset) < std::abs(*other_opset - opset)) other_opset = other;
    } else if (!unmet.empty() && serves && (!nearest || met > most_met)) {
      const bool of_type = kernel.demands[met].kind == Demand::Kind::kType;
      nearest = {of_type ? "TARGET_TYPE" : "TARGET_LIMIT", Text("the target has no ", name, " ", unmet),
                 StepOf("lower")};
      most_met = met;
    }
  }
  if (other_opset >= 7) {
    return Objection{"TARGET_OPSET",
                     Text("the target has this ", name, " in opset ", *other_opset, ", but not in ", opset),
                     Json::object({{"op", "convertOpset"}, {"version", *other_opset}})};
  }
  return nearest ? nearest
                 : Objection{"TARGET_OPERATOR", Text("the target has no ", name, " in opset ", opset), StepOf("lower")};
}

std::vector<const Value*> SlotsOf(const Node& node) {
  std::vector<const Value*> values(node.inputs().begin(), node.inputs().end());
  values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  std::erase(values, nullptr);
  return values;
}

std::optional<Objection> JudgeValues(const TargetSheet& sheet, const Node& node, Shapes& shapes) {
  for (const Value* value : SlotsOf(node)) {
    const ElementType type = shapes.ElementTypeOf(*value);
    if (std::ranges::count(sheet.lacking_types, type) > 0)
      return Objection{"TARGET_TYPE", Text("the target has no ", NameOf(type)), Json()};
  }
  for (const Value* input : node.inputs()) {
    if (input == nullptr || (!sheet.needs_static_shapes && sheet.max_size == 0)) continue;
    const std::optional<Dims> dims = shapes.DimsOf(*input);
    if (sheet.needs_static_shapes && !(dims && ConstantsOf(*dims)))
      return Objection{"DYNAMIC_SHAPE", "the target needs static shapes, which set-shapes or set-symbols gives",
                       Json()};
    const auto is_too_long = [&](const Dim& size) { return sheet.max_size != 0 && size.constant() > sheet.max_size; };
    if (dims && std::ranges::any_of(*dims, is_too_long))
      return Objection{"TARGET_LIMIT", Text("the target takes no input with an axis longer than ", sheet.max_size),
                       Json()};
  }
  return std::nullopt;
}

}  // namespace

bool IsSideWork(const Node& node, Shapes& shapes) {
  if (node.Is("Constant")) return true;
  const auto is_size = [&](const Value* output) { return output == nullptr || shapes.ContentsOf(*output).has_value(); };
  // A quantized weight is for the target to read as it is.
  return (!node.Is("DequantizeLinear") && IsFolded(node, shapes, kConstantDepth)) ||
         (!node.outputs().empty() && std::ranges::all_of(node.outputs(), is_size));
}

Target::Target(std::string_view name, OperatorList listed)
    : sheet_(name.empty() ? nullptr : ReadTargetSheet(name)), listed_(std::move(listed)) {
  if (!sheet_) return;
  newest_opset = sheet_->newest_opset;
  max_rank = static_cast<size_t>(sheet_->max_rank);
}

bool Target::HasOperator(std::string_view op_type) const {
  return listed_.Includes(op_type, "") || (sheet_ && sheet_->kernels.contains(op_type));
}

bool Target::HasOperatorOf(const Node& node) const {
  return listed_.Includes(node.op_type(), node.domain()) ||
         (sheet_ && sheet_->kernels.contains(QualifiedOperator(node)));
}

std::optional<Objection> Target::JudgeButRank(const Node& node, Shapes& shapes) const {
  if (node.Is("Constant") || listed_.Includes(node.op_type(), node.domain())) return std::nullopt;
  if (node.model().FunctionCalledBy(node) != nullptr) return std::nullopt;
  const std::string name = QualifiedOperator(node);
  if (!sheet_)
    return Objection{"OPERATOR_NOT_ALLOWED", Text("the operator ", Printable(name), " is not on the allowed list"),
                     StepOf("lower")};
  const auto kernels = sheet_->kernels.find(name);
  std::optional<Objection> objection =
      kernels == sheet_->kernels.end()
          ? Objection{"TARGET_OPERATOR", Text("the target has no ", Printable(name)), StepOf("lower")}
          : JudgeByKernels(*sheet_, kernels->second, node, shapes);
  if (!objection) objection = JudgeValues(*sheet_, node, shapes);
  return objection && sheet_->falls_back && IsSideWork(node, shapes) ? std::nullopt : objection;
}

std::optional<Objection> Target::Judge(const Node& node, Shapes& shapes) const {
  if (auto objection = JudgeButRank(node, shapes)) return objection;
  const auto has_too_many = [&](const Value* value) {
    return shapes.DimsOf(*value).value_or(Dims()).size() > max_rank;
  };
  if (max_rank == 0 || std::ranges::none_of(SlotsOf(node), has_too_many) || IsSideWork(node, shapes))
    return std::nullopt;
  return Objection{"TARGET_LIMIT", Text("the target takes no value with more than ", max_rank, " axes"),
                   Json::object({{"op", "lower"}, {"maxRank", max_rank}})};
}

std::string Target::ObjectionTo(const Node& node, Shapes& shapes) const {
  const std::optional<Objection> objection = JudgeButRank(node, shapes);
  return objection ? objection->reason : "";
}

}  // namespace onnxsmith
