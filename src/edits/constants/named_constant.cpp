#include "edits/constants/named_constant.h"

#include <algorithm>

#include "edits/common/listed_initializers.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "graph/constants.h"
#include "graph/types.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

// Null if the edit is for every reader.
Node* OnlyReader(const Call& call, const Value& value) {
  if (!call.Has("node")) return nullptr;
  Node& node = call.GetNode("node");
  if (std::find(node.inputs().begin(), node.inputs().end(), &value) == node.inputs().end()) {
    Refuse(Code::kNotFound, Describe(node), " does not read ", Quoted(value.name()), ".");
  }
  const std::set<Use>& uses = value.uses();
  const bool shared = std::any_of(uses.begin(), uses.end(), [&node](const Use& use) { return use.node != &node; });
  return shared || value.is_output() ? &node : nullptr;
}

Value& CopyForReader(Value& value, Node& reader, const Tensor& tensor) {
  Value& copy = AddConstant(value.graph(), value.name(), tensor);
  for (size_t index = 0; index < reader.inputs().size(); ++index) {
    if (reader.input(index) == &value) reader.SetInput(index, &copy);
  }
  return copy;
}

}  // namespace

Tensor RequireConstant(const Value& value) {
  if (std::optional<Tensor> tensor = ConstantOf(&value)) return *tensor;
  const std::string role = value.producer() != nullptr ? Text("the result of ", Describe(*value.producer()))
                           : value.is_input()          ? Text("an input of ", Describe(value.graph()))
                                                       : "never defined";
  Refuse(Code::kTypeMismatch, Quoted(value.name()), " is not a constant: it is ", role, ".");
}

Tensor RequireReadableConstant(const Value& value) {
  Tensor tensor = RequireConstant(value);
  if (const std::string defect = tensor.Defect(); !defect.empty()) {
    const bool missing = tensor.data_file() != nullptr && tensor.data_file()->source == nullptr;
    Refuse(missing ? Code::kMissingData : Code::kBadModel, "The data of ", Quoted(value.name()),
           " cannot be read: ", defect, defect.ends_with('.') ? "" : ".");
  }
  return tensor;
}

Parameter OnlyReaderParameter() {
  return Optional("node", Kind::kNode, "Change it for this reader only, in a copy if the constant is shared.");
}

Value& StoreConstant(Call& call, Value& value, const Tensor& tensor) {
  const Tensor old = RequireConstant(value);
  const std::string was = TypeText(TypeOfTensor(old));
  const std::string now = TypeText(TypeOfTensor(tensor));
  Value* changed = &value;
  if (Node* reader = OnlyReader(call, value)) {
    if (MayBeFed(value)) call.Warn("Feeding ", Quoted(value.name()), " no longer reaches ", Describe(*reader), ".");
    changed = &CopyForReader(value, *reader, tensor.Replacing(old));
    call.Note(Describe(*reader), " now reads ", Quoted(changed->name()), ", a changed copy of ", Quoted(value.name()),
              " (", now, ").");
  } else {
    ReplaceConstant(value, tensor);
    call.Note("Changed ", Quoted(value.name()),
              was == now ? Text(" (", now, ").") : Text(" from ", was, " to ", now, "."));
  }
  const bool is_short = tensor.element_count() <= uint64_t{2} * limits::kRank;  // As long as a Pad's list.
  if (was != now || (is_short && MayDecideShapes(*changed))) changed->MarkStale();
  if (old.type() != tensor.type()) {
    for (const Node* reader : changed->Consumers()) WarnOfTypeConflict(call, *reader);
  }
  call.result()["name"] = changed->name();
  return *changed;
}

}  // namespace onnxsmith
