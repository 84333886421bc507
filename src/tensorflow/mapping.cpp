#include "tensorflow/mapping.h"

#include <algorithm>
#include <map>

#include "tensorflow/names.h"
#include "tensorflow/translation.h"

namespace onnxsmith::tensorflow {
namespace {

using MappingTable = std::map<std::string_view, const Mapping*>;

MappingTable CollectMappings() {
  MappingTable table;
  for (const auto family : {ConvolutionMappings, ElementwiseMappings, GatheringMappings, ImageMappings,
                            NormalizationMappings, PackingMappings, ProductMappings, QuantizationMappings,
                            ReductionMappings, ShapeMappings, SlicingMappings, SpaceToBatchMappings}) {
    for (const Mapping& mapping : family()) {
      for (size_t start = 0; start < mapping.operators.size();) {
        const size_t end = std::min(mapping.operators.find(' ', start), mapping.operators.size());
        table[mapping.operators.substr(start, end - start)] = &mapping;
        start = end + 1;
      }
    }
  }
  return table;
}

const MappingTable& AllMappings() {
  static const MappingTable table = CollectMappings();
  return table;
}

}  // namespace

const Operand& Site::input(size_t index) const {
  if (index >= inputs.size()) Refuse(Code::kBadModel, "It has too few inputs.");
  return inputs[index];
}

Value* Site::Plain(size_t index) const { return Arrange(translation.builder(), input(index)); }

Operand Site::Outputs(const std::vector<Operand>& all) {
  if (all.empty()) Refuse(Code::kBadModel, "It has no outputs.");
  later_outputs.assign(all.begin() + 1, all.end());
  return all[0];
}

const Mapping* FindMapping(std::string_view op) {
  const auto found = AllMappings().find(op);
  return found != AllMappings().end() ? found->second : nullptr;
}

std::vector<std::string> SupportedOperators() {
  std::vector<std::string> names;
  for (const auto& [name, mapping] : AllMappings()) names.emplace_back(name);
  return names;
}

Order ChannelsFirstFor(const NodeDef& node, int64_t rank) {
  const std::string& format = Attr(node, "data_format").s();
  if (format.empty() || IsAmong(format, "NHWC NDHWC")) return ChannelsFirst(rank);
  if (IsAmong(format, "NCHW NCDHW")) return Sequence(0, rank);
  Refuse(Code::kUnsupported, "Its data format ", Quoted(format), " is not supported.");
}

}  // namespace onnxsmith::tensorflow
