// insertSlices cuts a node's result into equal, consecutive parts; insertConcat joins results and feeds them to a node;
// insertSlicesConcat does both on the edge between two nodes.
// Refused: an axis outside the rank, slices that pass the end of the axis, and parts that cannot be joined.
#include "analysis/basics.h"
#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/common/wiring.h"
#include "edits/rewrites/rewrite.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

constexpr int64_t kMostSlices = 65536;

// Counted from the front wherever the rank is known, since old opsets take no negative axis.
int64_t AxisOf(const Call& call, std::string_view argument, const Value& value, ShapesInCalls& shapes) {
  const int64_t axis = call.Integer(argument);
  const std::optional<Dims> dims = shapes.DimsOf(value);
  if (!dims) {
    if (axis >= 0 || value.graph().Opset() >= 11) return axis;
    Refuse(Code::kUnsupported, "The rank of ", Quoted(value.name()), " is unknown, so below opset 11 '", argument,
           "' must be counted from the front.");
  }
  const std::optional<size_t> index = AxisWithin(axis, dims->size());
  if (!index) {
    Refuse(Code::kShapeMismatch, Quoted(value.name()), " is ", TypeText(shapes.TypeOf(value)), " and has no axis ",
           axis, ".");
  }
  return static_cast<int64_t>(*index);
}

std::vector<Value*> AddSlices(Call& call, NodeBuilder& builder, Value& data, int64_t axis, ShapesInCalls& shapes) {
  const int64_t count = call.Integer("count");
  if (count < 1 || count > kMostSlices) Refuse(Code::kBadArgument, "'count' must lie between 1 and ", kMostSlices, ".");
  const std::optional<Dims> dims = shapes.DimsOf(data);
  const std::optional<int64_t> length = dims ? (*dims)[axis].constant() : std::nullopt;
  const std::string where = Text("axis ", axis, " of ", Quoted(data.name()));
  if (!call.Has("size") && (!length || *length % count != 0)) {
    Refuse(Code::kShapeMismatch, "Give 'size': ", where,
           length ? Text(" has ", *length, " entries, which make no ", count, " equal parts.") : " has no fixed size.");
  }
  const int64_t size = call.Has("size") ? call.Integer("size") : length.value_or(0) / count;
  if (size < 1 || size > INT64_MAX / count) Refuse(Code::kBadArgument, "A slice cannot have the size ", size, ".");
  if (length && count * size > *length) {
    Refuse(Code::kShapeMismatch, Counted(count, "slice"), " of size ", size, " pass the end: ", where, " has ", *length,
           " entries.");
  }
  if (!length)
    call.Warn("The slices cover the first ", count * size, " entries of ", where, ", whose size is not fixed.");
  if (length && count * size < *length)
    call.Warn("The slices cover only ", count * size, " of the ", *length, " entries of ", where, ".");
  std::vector<Value*> slices;
  slices.reserve(count);
  for (int64_t index = 0; index < count; ++index)
    slices.push_back(&builder.Slice(data, axis, index * size, (index + 1) * size));
  RequireTypesFit(builder, shapes);
  call.Note("Added ", Counted(count, "Slice node"), " of size ", size, " along ", where, ".");
  return slices;
}

void FeedConcat(Call& call, Value& joined, Node& reader, const std::vector<size_t>& slots, ShapesInCalls& shapes) {
  const std::optional<Dims> dims = shapes.DimsOf(joined);
  // Sizes, axes and scales are lists, so the elements of anything larger decide no shapes.
  const bool is_alike = dims && dims->size() > 1 && dims == shapes.DimsOf(*reader.input(slots[0])) &&
                        shapes.ElementTypeOf(joined) == shapes.ElementTypeOf(*reader.input(slots[0]));
  for (const size_t slot : slots) reader.SetInput(slot, &joined);
  if (!is_alike) MarkResultsStale(reader);
  call.Note(Describe(reader), " now reads the result of ", Describe(*joined.producer()), ".");
  ShapesInCalls now(call.model());
  WarnOfShapeConflict(call, reader, now);
  ReportNodes(call.result(), {joined.producer()});
}

void RequireJoinable(const Value& first, const Value& part, int64_t axis, ShapesInCalls& shapes) {
  const ElementType left_type = shapes.ElementTypeOf(first);
  const ElementType right_type = shapes.ElementTypeOf(part);
  const bool types_differ = left_type != right_type && left_type != kUndefined && right_type != kUndefined;
  const std::optional<Dims> left = shapes.DimsOf(first);
  const std::optional<Dims> right = shapes.DimsOf(part);
  bool sizes_differ = left && right && left->size() != right->size();
  for (size_t at = 0; left && right && !sizes_differ && at < left->size(); ++at) {
    sizes_differ = static_cast<int64_t>(at) != axis && (*left)[at].constant() && (*right)[at].constant() &&
                   (*left)[at] != (*right)[at];
  }
  if (!types_differ && !sizes_differ) return;
  Refuse(types_differ ? Code::kTypeMismatch : Code::kShapeMismatch, Quoted(first.name()), " (",
         TypeText(shapes.TypeOf(first)), ") and ", Quoted(part.name()), " (", TypeText(shapes.TypeOf(part)),
         ") cannot be joined along axis ", axis, ".");
}

void RunInsertSlices(Call& call) {
  Node& node = call.GetNode("after");
  Value& data = OutputAt(node, call.Integer("output"));
  ShapesInCalls shapes(call.model());
  NodeBuilder builder(node.graph(), node.next(), StemOf(node));
  AddSlices(call, builder, data, AxisOf(call, "axis", data, shapes), shapes);
  ReportNodes(call.result(), builder.nodes());
}

void RunInsertConcat(Call& call) {
  Node& reader = call.GetNode("before");
  const size_t slot = ChosenInput(call, "input", reader);
  OneOf(call, {"nodes", "values"});
  std::vector<Value*> parts = call.GetValues("values");
  for (const Node* node : call.GetNodes("nodes")) parts.push_back(&OutputAt(*node, 0));
  if (parts.empty()) Refuse(Code::kBadArgument, "There is nothing to join.");
  ShapesInCalls shapes(call.model());
  const int64_t axis = AxisOf(call, "axis", *parts[0], shapes);
  for (const Value* part : parts) {
    RequireVisible(*part, reader.graph());
    RequireJoinable(*parts[0], *part, axis, shapes);
  }
  NodeBuilder builder(reader);
  Value& joined = builder.Concat(parts, axis);
  RequireTypesFit(builder, shapes);
  FeedConcat(call, joined, reader, {slot}, shapes);
  WarnOfTypeConflict(call, reader);
}

void RunInsertSlicesConcat(Call& call) {
  const Node& producer = call.GetNode("after");
  Node& reader = call.GetNode("before");
  const std::vector<size_t> slots = SlotsBetween(producer, reader);
  Value& data = *reader.input(slots[0]);
  ShapesInCalls shapes(call.model());
  const int64_t slice_axis = AxisOf(call, "sliceAxis", data, shapes);
  const int64_t concat_axis = call.Has("concatAxis") ? AxisOf(call, "concatAxis", data, shapes) : slice_axis;
  NodeBuilder builder(reader.graph(), &reader, StemOf(producer));
  FeedConcat(call, builder.Concat(AddSlices(call, builder, data, slice_axis, shapes), concat_axis), reader, slots,
             shapes);
}

Parameter SliceCountParameter() { return Required("count", Kind::kInteger, "How many slices."); }

Parameter SliceSizeParameter() {
  return Optional("size", Kind::kInteger, "The size of each; by default the axis is shared out equally.");
}

const Registration kInsertSlices({
    .name = "insertSlices",
    .group = "Rewrites",
    .help = "Adds equal, consecutive Slices of a node's output.",
    .parameters =
        {
            Required("after", Kind::kNode, "The node whose result is sliced."),
            Required("axis", Kind::kInteger, "The axis to slice."),
            SliceCountParameter(),
            SliceSizeParameter(),
            Optional("output", Kind::kInteger, "Which of the node's outputs.", "0"),
            ScopeParameter(),
        },
    .run = RunInsertSlices,
    .result = "NewNodes",
    .details = "Nothing reads the slices yet. The result lists them and their outputs, for insertConcat or connect.",
});

const Registration kInsertConcat({
    .name = "insertConcat",
    .group = "Rewrites",
    .help = "Joins the results of some nodes with a Concat, and feeds it to another node.",
    .parameters =
        {
            Optional("nodes", Kind::kNodes, "The nodes whose first outputs are joined, in order."),
            Optional("values", Kind::kValues, "The values to join, in place of nodes."),
            Required("before", Kind::kNode, "The node that reads the Concat."),
            Required("axis", Kind::kInteger, "The axis to join along."),
            Optional("input", Kind::kInteger, "Which of its inputs is replaced; by default its data."),
            ScopeParameter(),
        },
    .run = RunInsertConcat,
    .result = "NewNodes",
});

const Registration kInsertSlicesConcat({
    .name = "insertSlicesConcat",
    .group = "Rewrites",
    .help = "Slices the value between two nodes, and joins the slices again.",
    .parameters =
        {
            Required("after", Kind::kNode, "The node that makes the value."),
            Required("before", Kind::kNode, "The node that reads it."),
            Required("sliceAxis", Kind::kInteger, "The axis to slice."),
            SliceCountParameter(),
            SliceSizeParameter(),
            Optional("concatAxis", Kind::kInteger, "The axis to join along; by default the same."),
            ScopeParameter(),
        },
    .run = RunInsertSlicesConcat,
    .result = "NewNodes",
    .details = "Other readers of the value are not affected. The result names the Concat.",
});

}  // namespace
}  // namespace onnxsmith
