// A run's string outputs as a .npy file. Numbers need only `npyHeader`, since their bytes are already as NumPy has
// them.
#include "operation/operation.h"
#include "tensor/npy.h"

namespace onnxsmith {
namespace {

void RunStringsToNpy(Call& call) {
  std::vector<std::string> strings;
  for (const Json& item : call.Argument("strings")) {
    if (!item.is_string()) Refuse(Code::kBadValue, "A string tensor holds only strings.");
    strings.push_back(item.get<std::string>());
  }
  const Shape shape = call.Integers("shape");
  if (ElementCount(shape) != strings.size()) {
    Refuse(Code::kShapeMismatch, Counted(strings.size(), "string"), " do not fill the shape ", ListText(shape), ".");
  }
  WriteNpy(Tensor::FromStrings(shape, strings), [&call](std::string_view bytes) { call.Write(bytes); });
}

const Registration kStringsToNpy({
    .name = "stringsToNpy",
    .kind = OperationKind::kUtility,
    .group = "Running",
    .help = "Writes strings as a .npy file.",
    .parameters = {Required("strings", Kind::kAnything, "The strings, flat."),
                   Optional("shape", Kind::kIntegers, "Their shape.")},
    .run = RunStringsToNpy,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
