#include "edits/common/target_parameters.h"

namespace onnxsmith {

std::vector<Parameter> TargetParameters() {
  Parameter target = Optional("target", Kind::kChoice, "The runtime: a provider of ONNX Runtime, or TensorRT.");
  target.choices = {
#include "target_names.inc"
  };
  return {target,
          Optional("allowOps", Kind::kFile, "A file that lists the operators of another target, or further ones."),
          Optional("allow", Kind::kStrings, "Allowed operators, in place of that file or besides it.")};
}

bool NamesTarget(const Call& call) { return call.Has("target") || call.Has("allowOps") || call.Has("allow"); }

std::optional<Target> TargetOf(const Call& call) {
  constexpr uint64_t kLongestList = uint64_t{1} << 20;
  if (!NamesTarget(call)) return std::nullopt;
  OperatorList listed;
  if (call.Has("allowOps")) {
    const ByteRange file = WholeOf(call.GetFile("allowOps"));
    if (file.length > kLongestList)
      Refuse(Code::kLimit, "The operator list has over ", kLongestList, " bytes. Is it the right file?");
    listed.Read(file.ReadAll());
  }
  if (call.Has("allow")) listed.Read(Join(call.Strings("allow")));
  return Target(call.Has("target") ? call.String("target") : "", std::move(listed));
}

}  // namespace onnxsmith
