#include <algorithm>
#include <set>

#include "analysis/evaluate/evaluate.h"
#include "analysis/shapes.h"
#include "graph/schemas.h"
#include "operators/traits.h"
#include "support.h"

namespace onnxsmith {
namespace {

constexpr std::string_view kOnnxDomains[] = {"", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training"};

std::set<const onnx::OpSchema*> EverySchemaVersion() {
  std::set<const onnx::OpSchema*> all;
  for (const std::string_view domain : kOnnxDomains) {
    for (int64_t opset = 1; opset <= LatestOpset(domain); ++opset) {
      for (const onnx::OpSchema* schema : SchemasAt(domain, opset)) all.insert(schema);
    }
  }
  return all;
}

TEST(OperatorTable, HasReviewedEveryVersionThatOnnxDefines) {
  const auto schemas = EverySchemaVersion();
  ASSERT_GT(schemas.size(), 600U);
  for (const onnx::OpSchema* schema : schemas) {
    const Operator* row = FindOperator(schema->Name(), schema->domain());
    EXPECT_TRUE(row != nullptr && row->reviewed >= schema->SinceVersion())
        << schema->Name() << " version " << schema->SinceVersion() << " needs a review in src/operators/table.cpp";
  }
}

TEST(OperatorTable, AgreesWithTheSchemasOnOperandsAndAxes) {
  for (const onnx::OpSchema* schema : EverySchemaVersion()) {
    const Operator* row = FindOperator(schema->Name(), schema->domain());
    if (row == nullptr || schema->SinceVersion() != row->reviewed) continue;
    EXPECT_LE(Words(row->operands).size() + 1, std::max<size_t>(schema->inputs().size(), 1)) << row->name;
    const auto axis = schema->attributes().find("axis");
    if (axis != schema->attributes().end() && axis->second.default_value.has_i()) {
      EXPECT_EQ(row->axis, axis->second.default_value.i()) << row->name;
    }
  }
}

TEST(OperatorTable, HasOneRowForEachName) {
  std::set<std::string_view> names;
  for (const Operator& row : AllOperators()) EXPECT_TRUE(names.insert(row.name).second) << row.name;
}

TEST(OperatorTable, LeavesANodeOfAFutureOpsetOpaque) {
  for (const int64_t opset : {LatestOpset(), LatestOpset() + 1}) {
    const auto model = OpenText("g (float[3] x) => (y) { y = Neg(x) }", static_cast<int>(opset)).model;
    const Node& node = *model->graph().first_node();
    const bool is_known = opset == LatestOpset();
    EXPECT_EQ(HasTrait(node, trait::kUnary), is_known);
    EXPECT_EQ(CanEvaluate(node), is_known);
    EXPECT_EQ(Shapes(*model).DimsOf(*node.output()).has_value(), is_known);
  }
}

}  // namespace
}  // namespace onnxsmith
