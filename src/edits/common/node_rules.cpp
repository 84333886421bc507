#include "edits/common/node_rules.h"

#include <algorithm>
#include <climits>

#include "analysis/basics.h"
#include "graph/constants.h"
#include "graph/types.h"
#include "operators/traits.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

constexpr size_t kNearbyValues = 64;

void CheckSlotCount(const Node& node, std::string_view noun, size_t count, int least, int most) {
  if (count >= static_cast<size_t>(least) && count <= static_cast<size_t>(most)) return;
  const std::string range = least == most     ? Counted(least, noun)
                            : most == INT_MAX ? Text("at least ", Counted(least, noun))
                                              : Text(least, " to ", Counted(most, noun));
  Refuse(Code::kBadArgument, Describe(node), " has ", Counted(count, noun), ", but at opset ",
         node.graph().Opset(node.domain()), " ", node.op_type(), " has ", range, ".");
}

void CheckRequiredSlots(const Node& node, const std::vector<Value*>& slots,
                        const std::vector<FormalParameter>& formals) {
  for (size_t index = 0; index < slots.size(); ++index) {
    const FormalParameter* formal = FormalAt(formals, index);
    if (slots[index] == nullptr && formal != nullptr && formal->GetOption() != onnx::OpSchema::Optional &&
        (formal->GetOption() == onnx::OpSchema::Single || &slots == &node.inputs())) {
      Refuse(Code::kBadArgument, Describe(node), " cannot leave ", Quoted(formal->GetName()), " empty.");
    }
  }
}

}  // namespace

const onnx::OpSchema* RequireSchema(const Graph& graph, std::string_view op_type, std::string_view domain) {
  const int64_t latest = LatestOpset(domain);
  if (latest == 0) return nullptr;
  const int64_t opset = graph.Opset(domain);
  const onnx::OpSchema* schema = FindSchema(op_type, domain, opset);
  if (schema != nullptr && !schema->deprecated()) return schema;
  for (int64_t later = std::max<int64_t>(opset, 0); later < latest;) {
    const onnx::OpSchema* newer = FindSchema(op_type, domain, ++later);
    if (newer == nullptr || newer->deprecated()) continue;
    Refuse(Code::kUnsupported, op_type, " needs opset ", later, ", and ", Describe(graph), " has opset ", opset,
           ". Use convertOpset first.");
  }
  if (schema != nullptr) Refuse(Code::kUnsupported, op_type, " was withdrawn in opset ", schema->SinceVersion(), ".");
  std::vector<std::string> known;
  for (const onnx::OpSchema* other : SchemasAt(domain, opset)) known.push_back(other->Name());
  Refuse(Code::kNotFound, "ONNX has no operator ", Quoted(op_type), ".", Suggestion(op_type, known),
         " A custom operator needs its own domain.");
}

void CheckAgainstSchema(const Node& node) {
  if (const Graph* function = node.model().FunctionCalledBy(node)) {
    CheckSlotCount(node, "input", node.inputs().size(), 0, static_cast<int>(function->inputs().size()));
    CheckSlotCount(node, "output", node.outputs().size(), 0, static_cast<int>(function->outputs().size()));
    if (const std::string missing = MissingArgument(node, *function); !missing.empty())
      Refuse(Code::kBadArgument, missing);
    return;
  }
  const onnx::OpSchema* schema = RequireSchema(node.graph(), node.op_type(), node.domain());
  if (schema == nullptr) return;
  CheckSlotCount(node, "input", node.inputs().size(), schema->min_input(), schema->max_input());
  CheckSlotCount(node, "output", node.outputs().size(), schema->min_output(), schema->max_output());
  CheckRequiredSlots(node, node.inputs(), schema->inputs());
  CheckRequiredSlots(node, node.outputs(), schema->outputs());
  std::vector<std::string> missing;
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.required && node.attribute(name) == nullptr) missing.push_back(name);
  }
  std::sort(missing.begin(), missing.end());
  if (!missing.empty()) Refuse(Code::kBadArgument, Describe(node), " needs the attribute ", QuotedList(missing), ".");
  if (node.Is("Constant") && node.attributes().size() != 1) {
    Refuse(Code::kBadArgument, Describe(node), " needs exactly one attribute, such as 'value'.");
  }
  if (const std::string conflict = TypeConflict(node); !conflict.empty()) Refuse(Code::kTypeMismatch, conflict);
}

void CheckInputSlot(const Node& node, int64_t index) {
  const Graph* function = node.model().FunctionCalledBy(node);
  const onnx::OpSchema* schema = SchemaOf(node);
  // A variadic or unknown operator grows by one slot at a time, so that a slip leaves no run of empty ones.
  auto slots = static_cast<int64_t>(node.inputs().size()) + 1;
  if (function != nullptr) {
    slots = static_cast<int64_t>(function->inputs().size());
  } else if (schema != nullptr && schema->max_input() != INT_MAX) {
    slots = schema->max_input();
  }
  if (index < 0 || index >= slots) {
    Refuse(Code::kBadArgument, Describe(node), " has no input ", index, ": it has room for ", Counted(slots, "input"),
           ", counted from 0.");
  }
}

bool IsOptionalInput(const Node& node, size_t index) {
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  const FormalParameter* formal = schema != nullptr ? FormalAt(schema->inputs(), index) : nullptr;
  return formal == nullptr || formal->GetOption() == onnx::OpSchema::Optional;
}

bool IsListOperand(const Node& node, size_t index) {
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  const Operator* row = OperatorOf(node);
  if (schema == nullptr || row == nullptr || index == 0 || index >= schema->inputs().size()) return false;
  const std::vector<std::string_view> names = Words(row->operands);
  if (index > names.size()) return false;
  const std::string_view name = names[index - 1];
  return (name.ends_with('s') && name != "axis") || name.ends_with("shape") || name == "split" || node.Is("TopK");
}

bool SharesTypeOfData(const Node& node, size_t index) {
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  const FormalParameter* formal = schema != nullptr ? FormalAt(schema->inputs(), index) : nullptr;
  return formal != nullptr && formal->GetTypeStr() == schema->inputs()[0].GetTypeStr();
}

std::string TypeConflict(const Node& node) { return TypeConflict(node, NearbyElementType); }

ElementType NearbyElementType(const Value& value) {
  std::vector<const Value*> alike = {&value};
  for (size_t next = 0; next < alike.size(); ++next) {
    const Value& current = *alike[next];
    if (const std::optional<Tensor> constant = ConstantOf(&current)) return constant->type();
    const Node* producer = current.producer();
    if (producer == nullptr) {
      const onnx::TypeProto* declared = current.DeclaredType();
      if (declared != nullptr && ElementTypeOf(*declared) != kUndefined) return ElementTypeOf(*declared);
      continue;
    }
    if (producer->Is("Cast")) return KnownElementType(producer->Int("to", kUndefined));
    const onnx::OpSchema* schema = KnownSchemaOf(*producer);
    const FormalParameter* output = schema != nullptr ? FormalAt(schema->outputs(), current.output_index()) : nullptr;
    if (output == nullptr || !output->GetIsHomogeneous()) continue;
    if (output->GetTypes().size() == 1) return ElementTypeNamed(*output->GetTypes().begin());
    for (size_t index = 0; index < producer->inputs().size() && alike.size() < kNearbyValues; ++index) {
      const FormalParameter* input = FormalAt(schema->inputs(), index);
      if (producer->input(index) != nullptr && input != nullptr && input->GetTypeStr() == output->GetTypeStr()) {
        alike.push_back(producer->input(index));
      }
    }
  }
  return kUndefined;
}

std::optional<size_t> DataInputOf(const Node& node) {
  std::optional<size_t> varying;
  bool several = false;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* value = node.input(index);
    if (value == nullptr || ConstantOf(value)) continue;
    if (!varying) varying = index;
    several = several || value != node.input(*varying);
  }
  if (!several && varying) return varying;
  if (node.input(0) == nullptr || varying.value_or(0) != 0) return std::nullopt;
  if (node.inputs().size() == 1) return 0;
  // ONNX gives these names to a first input that the others only configure; peers are called A and B, or are variadic.
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  const FormalParameter* first = schema != nullptr ? FormalAt(schema->inputs(), 0) : nullptr;
  if (first == nullptr || first->GetOption() == onnx::OpSchema::Variadic) return std::nullopt;
  const std::string name = Lowercase(first->GetName());
  return name == "x" || name == "data" || name == "input" ? std::optional<size_t>(0) : std::nullopt;
}

void AdmitElementType(Model& model, ElementType type) {
  // The types of the first IR versions all came before the oldest that ONNX still reads.
  const int64_t needed = MinimumIrVersion(type);
  if (needed > 3 && model.ir_version() < needed) model.SetIrVersion(needed);
}

}  // namespace onnxsmith
