#include "graph/rewiring.h"
#include "graph/settlement.h"
#include "graph/tensor_masks.h"
#include "graph/types.h"
#include "support.h"

namespace onnxsmith {
namespace {

class GraphTest : public testing::Test {
 protected:
  Value& Named(std::string_view name) { return *model_->ValuesNamed(name).at(0); }

  // As the editor runs an edit.
  ChangeSet Edit(const std::function<void()>& edit) {
    Transaction transaction(model_->journal());
    Settlement::Begin(*model_);
    edit();
    Settlement::Finish(*model_);
    return transaction.Commit();
  }

  std::unique_ptr<Model> model_ = OpenText(R"(g (float[3] x, bool flag) => (float[3] y) {
    a = Relu(x)
    b = Neg(a)
    c = If(flag) <then_branch = t () => (float[3] p) { p = Abs(a) }, else_branch = e () => (float[3] q) { q = Add(b, a) }>
    y = Identity(c)
  })")
                                      .model;
  std::string original_ = SavedBytes(*model_);
};

TEST_F(GraphTest, UsesCountReadsInSubgraphs) {
  EXPECT_EQ(Named("a").uses().size(), 3U);
  EXPECT_EQ(Named("c").producer()->Reads().size(), 3U);
}

TEST_F(GraphTest, RemovingANodeReleasesWhatItsSubgraphsRead) {
  ChangeSet changes = Edit([&] {
    Node& branch = *Named("c").producer();
    Bypass(Named("c"), Named("a"));
    RemoveWithUnreadInputs(branch);
  });
  EXPECT_EQ(model_->graph().node_count(), 2U);
  EXPECT_TRUE(model_->ValuesNamed("p").empty());
  const std::string edited = SavedBytes(*model_);
  model_->journal().Undo(changes);
  EXPECT_EQ(SavedBytes(*model_), original_);
  EXPECT_EQ(Named("a").uses().size(), 3U);
  model_->journal().Redo(changes);
  EXPECT_EQ(SavedBytes(*model_), edited);
}

TEST_F(GraphTest, BypassKeepsAnOutputsName) {
  Edit([&] {
    Node& identity = *Named("y").producer();
    Bypass(Named("y"), Named("c"));
    identity.Remove();
  });
  EXPECT_TRUE(Named("y").producer()->Is("If"));
}

TEST_F(GraphTest, BadLinksAreRefusedAndRolledBack) {
  EXPECT_EQ(RefusalOf([&] { Edit([&] { Named("p").producer()->SetInput(0, &Named("y")); }); }), Code::kCycle);
  EXPECT_EQ(RefusalOf([&] { Edit([&] { Named("b").producer()->Remove(); }); }), Code::kValueInUse);
  EXPECT_EQ(RefusalOf([&] { Edit([&] { Named("y").producer()->SetInput(0, &Named("p")); }); }), Code::kBadArgument);
  EXPECT_EQ(SavedBytes(*model_), original_);
}

TEST_F(GraphTest, ABackwardLinkSortsTheGraph) {
  Edit([&] { Named("p").producer()->SetInput(0, model_->graph().AddNode({"Sin", {&Named("x")}}, nullptr).output()); });
  EXPECT_TRUE(Named("Sin_output_0").producer()->IsBefore(*Named("c").producer()));
}

TEST_F(GraphTest, OrderSurvivesManyInsertionsAtOnePlace) {
  for (int count = 0; count < 500; ++count) model_->graph().AddNode({"Sin", {&Named("x")}}, Named("b").producer());
  for (const Node* node = model_->graph().first_node(); node->next() != nullptr; node = node->next()) {
    ASSERT_TRUE(node->IsBefore(*node->next()));
  }
}

TEST_F(GraphTest, DeclaredTypesFollowThePorts) {
  Graph& graph = model_->graph();
  Value& x = Named("x");
  Value& y = Named("y");
  ChangeSet changes = Edit([&] {
    graph.SetInput(0, Port(x, TensorType(kFloat32, {4})));
    graph.InsertOutput(1, Port(y, TensorType(kFloat32, {5})));
  });
  EXPECT_EQ(TypeText(*x.DeclaredType()), "float32[4]");
  EXPECT_EQ(TypeText(*y.DeclaredType()), "float32[3]");
  ChangeSet removal = Edit([&] { graph.RemoveOutput(0); });
  EXPECT_EQ(TypeText(*y.DeclaredType()), "float32[5]");
  model_->journal().Undo(removal);
  model_->journal().Undo(changes);
  EXPECT_EQ(TypeText(*x.DeclaredType()), "float32[3]");
  EXPECT_EQ(TypeText(*y.DeclaredType()), "float32[3]");
}

TEST_F(GraphTest, AWholeModelSwapIsOneStep) {
  ChangeSet changes = Edit([&] {
    TensorMasks masks;
    onnx::ModelProto proto = ExportModel(*model_, masks.Writer());
    proto.mutable_graph()->mutable_node(0)->set_op_type("Tanh");
    ReplaceModel(*model_, std::move(proto), masks.Reader());
  });
  EXPECT_TRUE(Named("a").producer()->Is("Tanh"));
  model_->journal().Undo(changes);
  EXPECT_EQ(SavedBytes(*model_), original_);
}

TEST(Import, ReadersSeeTheLastOfConstantsThatShareAName) {
  const OpenedModel opened = OpenText(R"(g () => (int64 y) {
    k = Constant <value_int = 12> ()
    y = Neg(k)
    k = Constant <value_int = 2> ()
  })");
  EXPECT_EQ(opened.model->ValuesNamed("y").at(0)->producer()->input(0)->producer()->Int("value_int", 0), 2);
}

}  // namespace
}  // namespace onnxsmith
