#include "graph/constants.h"
#include "support.h"
#include "support/wire.h"

namespace onnxsmith {
namespace {

constexpr int kCount = 400000;

// One large tensor in each encoding and in each kind of place, with unknown fields on the way.
onnx::ModelProto ModelWithLargeTensors() {
  onnx::ModelProto model;
  model.set_ir_version(9);
  onnx::GraphProto& graph = *model.mutable_graph();
  const auto start = [](onnx::TensorProto& tensor, const char* name, ElementType type) -> onnx::TensorProto& {
    tensor.set_name(name);
    tensor.set_data_type(type);
    tensor.add_dims(kCount);
    tensor.set_doc_string("kept");
    *tensor.mutable_unknown_fields() = FieldPrefix(99, 2) + "hi";
    return tensor;
  };
  start(*graph.add_initializer(), "raw", kUint8).set_raw_data(std::string(kCount, '\x07'));
  onnx::TensorProto& varints = start(*graph.add_initializer(), "varints", kInt8);
  for (int index = 0; index < kCount; ++index) varints.add_int32_data(index % 200 - 100);
  onnx::NodeProto& constant = *graph.add_node()->add_attribute()->mutable_g()->add_node();
  constant.set_op_type("Constant");
  constant.add_output("floats");
  constant.add_attribute()->set_name("value");
  start(*constant.mutable_attribute(0)->mutable_t(), "", kFloat32).mutable_float_data()->Resize(kCount, 1.5F);
  *graph.mutable_unknown_fields() = FieldPrefix(77, 1) + "x";
  return model;
}

TEST(Skim, WeightsAreNotReadByOpeningOrPlanning) {
  const SourcePtr bytes = MemorySource(ModelWithLargeTensors().SerializeAsString());
  uint64_t read = 0;
  const SourcePtr counting = ComputedSource(bytes->size(), [&](uint64_t offset, std::span<char> out) {
    read += out.size();
    bytes->Read(offset, out);
  });
  const OpenedModel opened = OpenModel(counting, "model.onnx");
  const std::vector<PlannedFile> files = PlanSave(*opened.model, {});
  EXPECT_LT(read, bytes->size() / 8);
  EXPECT_TRUE(files.at(0).ReadAll() == WholeOf(bytes).ReadAll());
}

TEST(Skim, EveryEncodingReadsAsRawData) {
  const OpenedModel opened = OpenModel(MemorySource(ModelWithLargeTensors().SerializeAsString()), "model.onnx");
  const auto last_two = [&](const char* name) {
    return ConstantOf(opened.model->ValuesNamed(name).at(0))->Doubles(kCount - 2, 2);
  };
  EXPECT_EQ(last_two("raw"), (std::vector<double>{7, 7}));
  EXPECT_EQ(last_two("varints"), (std::vector<double>{98, 99}));
  EXPECT_EQ(last_two("floats"), (std::vector<double>{1.5, 1.5}));
}

TEST(Skim, TooFewVarintsAreRefusedWhenRead) {
  onnx::ModelProto model = ModelWithLargeTensors();
  model.mutable_graph()->mutable_initializer(1)->mutable_int32_data()->RemoveLast();
  const OpenedModel opened = OpenModel(MemorySource(model.SerializeAsString()), "model.onnx");
  EXPECT_EQ(RefusalOf([&] { opened.model->ValuesNamed("varints")[0]->initializer()->Bytes(); }), Code::kBadModel);
}

TEST(Skim, EveryCutInsideTheGraphIsRefused) {
  onnx::ModelProto model;
  ASSERT_TRUE(model.ParseFromString(SavedBytes(*OpenText("g (float[3] x) => (float[3] y) { y = Relu(x) }").model)));
  model.clear_opset_import();
  const std::string bytes = model.SerializeAsString();
  for (size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_EQ(RefusalOf([&] { OpenModel(MemorySource(bytes.substr(0, length)), "cut.onnx"); }), Code::kBadModel)
        << length;
  }
}

TEST(Skim, DataLocationsMustStayInTheFolder) {
  for (const char* location : {"w.data", "sub/w.data", "./w..data"}) EXPECT_TRUE(StaysInFolder(location)) << location;
  for (const char* location : {"", "../w", "a/../../w", "..\\w", "/etc/w", "\\\\host\\w", "C:\\w", ".."}) {
    EXPECT_FALSE(StaysInFolder(location)) << location;
  }
}

}  // namespace
}  // namespace onnxsmith
