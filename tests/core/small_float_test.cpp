#include "tensor/small_float.h"

#include <cmath>

#include "support.h"

namespace onnxsmith {
namespace {

TEST(SmallFloat, EveryFiniteCodeSurvivesDecodingAndEncoding) {
  for (const ElementTraits& traits : AllElementTypes()) {
    if (traits.kind != ElementClass::kFloat || traits.bits > 16) continue;
    for (uint32_t bits = 0; bits < (1U << traits.bits); ++bits) {
      const double number = DecodeSmallFloat(traits.type, bits);
      if (std::isfinite(number)) ASSERT_EQ(EncodeSmallFloat(traits.type, number), bits) << traits.name;
    }
  }
}

TEST(SmallFloat, LargestNumbersAreThoseOfTheSpecification) {
  EXPECT_EQ(LargestSmallFloat(kFloat16), 65504);
  EXPECT_EQ(LargestSmallFloat(onnx::TensorProto::FLOAT8E4M3FN), 448);
  EXPECT_EQ(LargestSmallFloat(onnx::TensorProto::FLOAT8E4M3FNUZ), 240);
  EXPECT_EQ(LargestSmallFloat(onnx::TensorProto::FLOAT8E5M2), 57344);
  EXPECT_EQ(LargestSmallFloat(onnx::TensorProto::FLOAT8E5M2FNUZ), 57344);
  EXPECT_EQ(LargestSmallFloat(onnx::TensorProto::FLOAT4E2M1), 6);
}

TEST(SmallFloat, TiesGoToEvenAndOverflowDependsOnTheType) {
  EXPECT_EQ(EncodeSmallFloat(kFloat16, 2049), 0x6800U);
  EXPECT_EQ(EncodeSmallFloat(kFloat16, 2051), 0x6802U);
  EXPECT_EQ(EncodeSmallFloat(kFloat16, 65520), 0x7C00U);
  EXPECT_EQ(EncodeSmallFloat(onnx::TensorProto::FLOAT8E4M3FN, 1e9), 0x7EU);
}

}  // namespace
}  // namespace onnxsmith
