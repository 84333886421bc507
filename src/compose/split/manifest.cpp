#include "compose/split/manifest.h"

#include <algorithm>

#include "operation/operation.h"

namespace onnxsmith {
namespace {

template <typename... Pieces>
[[noreturn]] void RefuseManifest(const Pieces&... pieces) {
  Refuse(Code::kBadRecipe, "This is not a usable split.json: ", pieces...);
}

Json ManifestField(const Json& holder, std::string_view key) {
  return holder.is_object() && holder.contains(key) ? holder.at(key) : Json();
}

bool IsListOf(const Json& list, bool (*test)(const Json&)) {
  return list.is_array() && std::all_of(list.begin(), list.end(), test);
}

bool IsName(const Json& item) { return item.is_string(); }
bool IsNamed(const Json& item) { return ManifestField(item, "name").is_string(); }

std::string FileOfPart(const Json& part, size_t number) {
  if (!IsNamed(part) || !IsName(ManifestField(part, "file")) || !IsListOf(ManifestField(part, "inputs"), IsNamed) ||
      !IsListOf(ManifestField(part, "outputs"), IsNamed)) {
    RefuseManifest("part ", number, " needs a name, a file, inputs and outputs.");
  }
  std::string file = part["file"].get<std::string>();
  if (file.find_first_of("/\\:") != std::string::npos || file.find_first_not_of('.') == std::string::npos)
    RefuseManifest("the file ", Quoted(file), " is not a plain name in the same folder.");
  return file;
}

const Registration kPartFiles({
    .name = "partFiles",
    .kind = OperationKind::kUtility,
    .help = "Lists the files that a split.json names, in running order.",
    .parameters = {Required("manifest", Kind::kAnything, "A split.json, or its text.")},
    .run = [](Call& call) { call.result()["files"] = ReadSplitManifest(call.Argument("manifest")).files; },
    .internal = true,
});

}  // namespace

SplitRecord ReadSplitManifest(const Json& given) {
  const Json manifest =
      given.is_string() ? ParseJson(given.get_ref<const std::string&>(), Code::kBadRecipe, "split.json") : given;
  if (ManifestField(manifest, "format") != "onnxsmith-split")
    RefuseManifest(R"(it lacks "format": "onnxsmith-split". Pass the one that split wrote.)");
  if (const Json version = ManifestField(manifest, "version"); version != 1)
    RefuseManifest("its version is ", Printable(DumpJson(version)), ", and only 1 is known.");
  if (!IsName(ManifestField(manifest, "graph")) || !IsListOf(ManifestField(manifest, "inputs"), IsName) ||
      !IsListOf(ManifestField(manifest, "outputs"), IsName)) {
    RefuseManifest("it needs the graph's name, and the names of its inputs and outputs.");
  }
  const Json parts = ManifestField(manifest, "parts");
  if (!parts.is_array() || parts.empty()) RefuseManifest("it lists no parts.");
  SplitRecord record = {.graph_name = manifest["graph"].get<std::string>(),
                        .inputs = manifest["inputs"].get<std::vector<std::string>>(),
                        .outputs = manifest["outputs"].get<std::vector<std::string>>()};
  for (const Json& part : parts) record.files.push_back(FileOfPart(part, record.files.size() + 1));
  return record;
}

}  // namespace onnxsmith
