// Before: a Cast of a Cast that loses nothing, or a CastLike whose type is known. After: one Cast.
// A first Cast that rounds, such as float32 to float16 and back, stays.
#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

// The bits of magnitude that a type holds exactly; 0 for the types that are left alone.
int ExactBits(ElementType type) {
  const ElementTraits& traits = TraitsOf(type);
  if (type == kBool) return 1;
  if (IsInteger(type) && traits.bits >= 8) return traits.bits - (traits.kind == ElementClass::kSigned ? 1 : 0);
  if (type == kBfloat16) return 8;
  if (type == kFloat16) return 11;
  if (type == kFloat32) return 24;
  return type == kFloat64 ? 53 : 0;
}

bool HoldsEveryValue(ElementType wide, ElementType narrow) {
  if (ExactBits(narrow) == 0 || ExactBits(wide) < ExactBits(narrow)) return false;
  if (IsFloat(narrow)) return IsFloat(wide) && TraitsOf(wide).bits > TraitsOf(narrow).bits;
  return TraitsOf(narrow).kind != ElementClass::kSigned || TraitsOf(wide).kind != ElementClass::kUnsigned;
}

bool MergeCasts(Node& node, Rewriter& rewriter) {
  const Node* first = ProducerOf(node.input(0), "Cast");
  if (first == nullptr || ExactBits(rewriter.TypeOf(node.output())) == 0) return false;
  if (!HoldsEveryValue(rewriter.TypeOf(first->output()), rewriter.TypeOf(first->input(0)))) return false;
  rewriter.SetInput(node, 0, *first->input(0));
  return true;
}

bool CastLikeToCast(Node& node, Rewriter& rewriter) {
  const ElementType type = rewriter.TypeOf(node.input(1));
  if (type == kUndefined) return false;
  std::vector<Attribute> attributes = node.attributes();
  attributes.push_back(IntAttribute("to", type));
  rewriter.Rewrite(node, "Cast", {node.input(0)}, std::move(attributes));
  return true;
}

}  // namespace

Pass CastsPass() { return {"casts", {{{"Cast"}, MergeCasts}, {{"CastLike"}, CastLikeToCast}}}; }

}  // namespace onnxsmith::simplify
