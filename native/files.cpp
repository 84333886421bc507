#include "native/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include "native/file_batch.h"
#include "native/file_errors.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

std::pair<int64_t, int64_t> TimeModified(const struct stat& status) {
#ifdef __APPLE__
  return {status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec};
#else
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
#endif
}

class FileSource final : public ByteSource {
 public:
  explicit FileSource(fs::path path) : path_(std::move(path)) {
    // Asked first, since opening a pipe would wait for a writer.
    if (stat(path_.c_str(), &opened_) != 0) RefuseFile("read", path_, errno);
    RequireRegularFile("read", path_, opened_);
    descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) RefuseFile("read", path_, errno);
    fstat(descriptor_, &opened_);
  }
  ~FileSource() override { close(descriptor_); }

  uint64_t size() const override { return opened_.st_size; }

  void Read(uint64_t offset, std::span<char> out) const override {
    while (!out.empty()) {
      const ssize_t count = pread(descriptor_, out.data(), std::min<size_t>(out.size(), 1 << 30), offset);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) RefuseFile("read", path_, errno);
      if (count == 0) break;
      out = out.subspan(count);
      offset += count;
    }
    // After the read, so that no changed byte can slip through.
    struct stat now = {};
    fstat(descriptor_, &now);
    if (!out.empty() || now.st_size != opened_.st_size || TimeModified(now) != TimeModified(opened_))
      Refuse(Code::kSourceChanged, Quoted(path_.string()), " has changed on disk since it was opened. Open it again.");
  }

  bool IsAt(const fs::path& path) const {
    struct stat there = {};
    return stat(path.c_str(), &there) == 0 && there.st_dev == opened_.st_dev && there.st_ino == opened_.st_ino;
  }

 private:
  fs::path path_;
  int descriptor_ = -1;
  struct stat opened_ = {};
};

// A link is followed only into the model's folder or that of its real path, as in a Hugging Face cache.
void BindDataFile(DataFile& file, const fs::path& model_path) {
  const fs::path folder = fs::canonical(fs::absolute(model_path).parent_path());
  std::error_code error;
  const fs::path real = fs::canonical(folder / file.location, error);
  if (error == std::errc::no_such_file_or_directory) return;
  const auto lies_in = [&](const fs::path& allowed) {
    return StaysInFolder(real.lexically_relative(allowed).string());
  };
  const std::string subject = Text("the data file ", Quoted(file.location));
  try {
    if (error) RefuseFile("read", file.location, error.value());
    if (lies_in(folder) || lies_in(fs::canonical(model_path).parent_path())) {
      file.source = OpenFile(real);
    } else {
      file.problem = subject + " is a link that leads out of the model's folder, so it is not read";
    }
  } catch (const Error& failure) {
    file.problem = Text(subject, " cannot be opened (", failure.what(), ")");
  }
}

}  // namespace

SourcePtr OpenFile(const fs::path& path) { return std::make_shared<FileSource>(path); }

bool IsFileAt(const ByteSource& source, const fs::path& path) {
  const auto* file = dynamic_cast<const FileSource*>(&source);
  return file != nullptr && file->IsAt(path);
}

OpenedModel OpenModelFile(const fs::path& path) {
  OpenedModel opened = OpenModel(OpenFile(path), path.filename().string());
  for (const std::shared_ptr<DataFile>& file : opened.data_files) BindDataFile(*file, path);
  EmbedHeaderTensors(opened);
  return opened;
}

void WriteNewFiles(const std::vector<PlannedFile>& files, const fs::path& path) {
  const auto path_of = [&](const PlannedFile& file) {
    return file.name.empty() ? path : path.parent_path() / file.name;
  };
  for (const PlannedFile& file : files) {
    if (!file.existing && IsTaken(path_of(file)))
      Refuse(Code::kNameTaken, Quoted(path_of(file).string()), " exists already.");
  }
  FileBatch batch(path);
  for (const PlannedFile& file : files) {
    if (file.name.empty()) batch.WriteModel(ContentOf(file));
    if (!file.name.empty() && !file.existing) batch.WriteData(path_of(file), ContentOf(file));
  }
  batch.Commit();
}

}  // namespace onnxsmith
