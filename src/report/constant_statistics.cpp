// The query `constantStatistics`.
#include "graph/constants.h"
#include "operation/operation.h"
#include "report/model_info.h"

namespace onnxsmith {
namespace {

void RunConstantStatistics(Call& call) {
  constexpr int64_t kMostBins = 65536;
  const int64_t bins = call.Integer("bins");
  if (bins < 1 || bins > kMostBins)
    Refuse(Code::kBadArgument, "bins must be from 1 to ", kMostBins, ", not ", bins, ".");
  const Value& value = call.GetValue("name");
  const std::optional<Tensor> stored = StoredParameters(value);
  if (!stored)
    Refuse(Code::kBadArgument, Quoted(value.name()), " is neither an initializer nor the output of a Constant node.");
  if (stored->type() == kString)
    Refuse(Code::kTypeMismatch, Quoted(value.name()), " holds strings, which have no statistics.");
  const Shape shape = ConstantOf(&value).value_or(*stored).shape();
  const uint64_t count = std::max(ElementCount(shape), stored->element_count());
  const Distribution distribution = DistributionOf(*stored, static_cast<size_t>(bins), count - stored->element_count());

  Json& result = call.result();
  result["name"] = value.name();
  result["dtype"] = NameOf(stored->type());
  result["shape"] = shape;
  result["elementCount"] = std::min(count, kLargestCount);
  result.update(SummaryToJson(distribution.summary, stored->type()));
  result["standardDeviation"] = distribution.summary.finite > 0 ? Json(distribution.standard_deviation) : Json();
  result["zeros"] = distribution.zeros;
  Json& histogram = result["histogram"];
  histogram["start"] = distribution.first_bin_start;
  histogram["binWidth"] = distribution.bin_width;
  histogram["counts"] = distribution.bins;
}

const Registration kConstantStatistics({
    .name = "constantStatistics",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Gives a constant's range, mean, standard deviation, zeros, NaNs and histogram.",
    .parameters = {{.name = "name",
                    .kind = Kind::kValue,
                    .help = "The initializer, or the output of a Constant node.",
                    .required = true,
                    .positional = true},
                   Optional("bins", Kind::kInteger, "The most bins that the histogram may have.", "64"),
                   Optional("scope", Kind::kScope, "The subgraph or function that holds it.")},
    .run = RunConstantStatistics,
    .result = "ConstantStatistics",
    .details =
        "The data is read in pieces and summed in double. NaNs and infinities are counted and otherwise left out. "
        "Complex numbers count by their magnitude, and a sparse tensor with its zeros.",
});

}  // namespace
}  // namespace onnxsmith
