#include "native/attachments.h"

#include <utility>

#include "native/files.h"
#include "native/sha256.h"

namespace onnxsmith {
namespace {

// A model's hash is that of its snapshot, which is the file itself unless it is text or has external data.
std::vector<ByteRange> HashedBytesOf(const OpenedModel& opened) {
  if (opened.original && !opened.has_external_data) return {WholeOf(opened.original)};
  return PlanSave(*opened.model, {SaveForm::kSnapshot, "new.data"}).front().ranges;
}

void RequireHash(const Json& reference, std::span<const ByteRange> bytes) {
  const std::string actual = Sha256Of(bytes);
  if (actual == Lowercase(reference.at("sha256").get<std::string>())) return;
  Refuse(Code::kSourceChanged, Quoted(reference.at("name").get<std::string>()),
         " is not the file that the recipe was made with: its SHA-256 is ", actual,
         R"(. Remove "sha256" from the step to use it anyway.)");
}

}  // namespace

Surroundings OpenAttachments(std::span<const Step> steps, const std::filesystem::path& folder) {
  Surroundings surroundings;
  for (const Json& reference : AttachmentsOf(steps)) {
    const auto name = reference.at("name").get<std::string>();
    const std::filesystem::path path = (folder / name).lexically_normal();
    const bool has_hash = reference.contains("sha256");
    if (reference.at("isModel").get<bool>()) {
      OpenedModel opened = OpenModelFile(path);
      if (has_hash) RequireHash(reference, HashedBytesOf(opened));
      surroundings.models[name] = std::move(opened.model);
    } else {
      const ByteRange file = WholeOf(OpenFile(path));
      if (has_hash) RequireHash(reference, {&file, 1});
      surroundings.files[name] = file.source;
    }
  }
  return surroundings;
}

}  // namespace onnxsmith
