#include "native/files.h"

#include <fstream>
#include <memory>
#include <system_error>

#include "support/error.h"

namespace onnxsmith {

namespace fs = std::filesystem;

SourcePtr OpenFile(const fs::path& path) {
  // Asked first, since opening a pipe would wait for a writer.
  std::error_code error;
  auto stream = fs::is_regular_file(path, error) ? std::make_shared<std::ifstream>(path, std::ios::binary) : nullptr;
  if (!stream || !*stream) Refuse(Code::kIo, "Cannot read ", Quoted(path.string()), ".");
  return ComputedSource(fs::file_size(path), [stream, path](uint64_t offset, std::span<char> out) {
    if (!stream->seekg(static_cast<std::streamoff>(offset))
             .read(out.data(), static_cast<std::streamsize>(out.size()))) {
      Refuse(Code::kSourceChanged, Quoted(path.string()), " has changed on disk since it was opened.");
    }
  });
}

OpenedModel OpenModelFile(const fs::path& path) {
  OpenedModel opened = OpenModel(OpenFile(path), path.filename().string());
  const fs::path folder = fs::canonical(fs::absolute(path).parent_path());
  for (const std::shared_ptr<DataFile>& file : opened.data_files) {
    // A name that is too long, or a loop of links, counts as a missing file.
    std::error_code error;
    const fs::path real = fs::weakly_canonical(folder / file->location, error);
    if (error) continue;
    const auto lies_in = [&](const fs::path& allowed) {
      return StaysInFolder(real.lexically_relative(allowed).string());
    };
    if (!lies_in(folder) && !lies_in(fs::canonical(path).parent_path())) {
      file->problem = Text("the data file ", Quoted(file->location), " is a link that leads out of the model's folder");
    } else if (fs::is_regular_file(real, error)) {
      file->source = OpenFile(real);
    }
  }
  return opened;
}

void WriteNewFiles(const std::vector<PlannedFile>& files, const fs::path& path) {
  const auto path_of = [&](const PlannedFile& file) {
    return file.name.empty() ? path : path.parent_path() / file.name;
  };
  for (const PlannedFile& file : files) {
    if (!file.existing && fs::exists(fs::symlink_status(path_of(file)))) {
      Refuse(Code::kNameTaken, Quoted(path_of(file).string()), " exists already.");
    }
  }
  // The model comes last, so that it never refers to data that is not there.
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    if (file->existing) continue;
    std::ofstream stream(path_of(*file), std::ios::binary);
    for (const ByteRange& range : file->ranges) {
      range.ForEachPiece(
          [&](std::string_view piece) { stream.write(piece.data(), static_cast<std::streamsize>(piece.size())); });
    }
    if (!stream.flush()) Refuse(Code::kIo, "Cannot write ", Quoted(path_of(*file).string()), ".");
  }
}

}  // namespace onnxsmith
