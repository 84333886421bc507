#include "tensor/value_text.h"

#include "operation/parameter.h"
#include "support.h"

namespace onnxsmith {
namespace {

std::string Reprinted(const std::string& text, ElementType type) {
  return DumpJson(TensorToJson(TensorFromValues(text, type)));
}

TEST(ValueText, ListsAreReadAsPeopleTypeThem) {
  for (const char* text : {"[1, 3]", "(1,3)", "1, 3", "1 3", "[1. 3.]", " [ 1,\r\n3, ] ", "[+1, 3e0]", "[True, 3]",
                           "array([1, 3], dtype=int32)", "torch.Size([1, 3])", "[np.int64(1), np.int64(3)]"}) {
    EXPECT_EQ(Reprinted(text, kInt64), "[1,3]") << text;
  }
  EXPECT_EQ(Reprinted("[[1. 2.]\n [3. 4.]]", kFloat32), "[[1.0,2.0],[3.0,4.0]]");
  EXPECT_EQ(Reprinted("\u22121e-5", kFloat32), "-1e-05");
  EXPECT_EQ(Reprinted("(5,)", kInt32), "[5]");
  EXPECT_EQ(Reprinted("[]", kInt32), "[]");
  EXPECT_EQ(Reprinted(R"(['a, b', "c\n"])", kString), R"(["a, b","c\n"])");
  EXPECT_EQ(Reprinted("[(1+2j), -1e-2j, 3]", onnx::TensorProto::COMPLEX64), "[[1.0,2.0],[0.0,-0.01],[3.0,0.0]]");
}

TEST(ValueText, LargeIntegersStayExact) {
  EXPECT_EQ(Reprinted("[-9223372036854775808, 9223372036854775807]", kInt64),
            "[-9223372036854775808,9223372036854775807]");
  EXPECT_EQ(Reprinted("18446744073709551615", kUint64), "18446744073709551615");
}

TEST(ValueText, WhatDoesNotFitIsRefused) {
  const std::vector<std::pair<std::string, ElementType>> cases = {{"256", kUint8},
                                                                  {"-1", kUint8},
                                                                  {"1.5", kInt32},
                                                                  {"nan", kInt64},
                                                                  {"9223372036854775808", kInt64},
                                                                  {"2", kBool},
                                                                  {"70000", kFloat16},
                                                                  {"1e39", kFloat32},
                                                                  {"1e999", kFloat64},
                                                                  {"8", onnx::TensorProto::INT4},
                                                                  {"inf", onnx::TensorProto::FLOAT8E4M3FN},
                                                                  {"500", onnx::TensorProto::FLOAT8E4M3FN},
                                                                  {"nan", onnx::TensorProto::FLOAT4E2M1},
                                                                  {"[1, [2]]", kFloat32},
                                                                  {"[1, 2", kFloat32},
                                                                  {"[1,,2]", kFloat32},
                                                                  {"[1 ... 9]", kFloat32},
                                                                  {"", kFloat32},
                                                                  {"one", kFloat32}};
  for (const auto& entry : cases) {
    EXPECT_EQ(RefusalOf([&] { TensorFromValues(entry.first, entry.second); }), Code::kBadValue) << entry.first;
  }
  EXPECT_EQ(RefusalOf([] { TensorFromValues(std::string(5000, '['), kFloat32); }), Code::kLimit);
}

TEST(ValueText, ShapesAreReadAsPeopleTypeThem) {
  for (const char* text :
       {"1x3x224", "1X3X224", "1 x 3 x 224", "1\u00D73\u00D7224", "[1, 3, 224]", "(1,3,224)", "1,3,224", "[1x3x224]"}) {
    EXPECT_EQ(DumpJson(Normalize(Kind::kDims, text)), "[1,3,224]") << text;
  }
  EXPECT_EQ(DumpJson(Normalize(Kind::kDims, "NxCx?x-1")), R"(["N","C",-1,-1])");
  EXPECT_EQ(DumpJson(Normalize(Kind::kDims, "batchx3xmax_len")), R"(["batch",3,"max_len"])");
  EXPECT_EQ(DumpJson(Normalize(Kind::kDims, "(None, 'max2')")), R"([-1,"max2"])");
  EXPECT_EQ(DumpJson(Normalize(Kind::kDimsMap, "x=[1, 3], y:0 = 2x4")), R"({"x":[1,3],"y:0":[2,4]})");
  EXPECT_EQ(DumpJson(Normalize(Kind::kDimMap, "past_len=127, seq=1")), R"({"past_len":127,"seq":1})");
  EXPECT_EQ(RefusalOf([] { Normalize(Kind::kDims, "[1.5, 3]"); }), Code::kBadValue);
}

}  // namespace
}  // namespace onnxsmith
