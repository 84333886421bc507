#include "native/file_batch.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "native/file_errors.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxsmith {

namespace fs = std::filesystem;

FileContent ContentOf(const PlannedFile& file) {
  return [&file](const WriteBytes& write) {
    for (const ByteRange& range : file.ranges) range.ForEachPiece(write);
  };
}

bool IsTaken(const fs::path& path) {
  struct stat status = {};
  return lstat(path.c_str(), &status) == 0;
}

FileBatch::~FileBatch() {
  std::error_code ignored;
  for (auto path = made_.rbegin(); path != made_.rend(); ++path) fs::remove(*path, ignored);
}

uint64_t FileBatch::WriteData(const fs::path& path, const FileContent& content) { return Write(path, path, content); }

uint64_t FileBatch::WriteModel(const FileContent& content) {
  temporary_ = model_path_.parent_path() / Text(".onnxsmith-", getpid(), "-", std::random_device()(), ".tmp");
  return Write(temporary_, model_path_, content);
}

void FileBatch::Link(const fs::path& existing, const fs::path& path) {
  if (link(existing.c_str(), path.c_str()) != 0) RefuseFile("write", path, errno);
  made_.push_back(path);
}

void FileBatch::Commit() {
  if (std::rename(temporary_.c_str(), model_path_.c_str()) != 0) RefuseFile("write", model_path_, errno);
  made_.clear();
}

void FileBatch::MakeFolder(const fs::path& folder, const fs::path& shown) {
  if (folder.empty() || IsTaken(folder)) return;
  MakeFolder(folder.parent_path(), shown);
  if (mkdir(folder.c_str(), 0777) == 0) {
    made_.push_back(folder);
  } else if (errno != EEXIST) {
    RefuseFile("write", shown, errno);
  }
}

uint64_t FileBatch::Write(const fs::path& path, const fs::path& shown, const FileContent& content) {
  const auto require = [&](bool succeeded) {
    if (!succeeded) RefuseFile("write", shown, errno);
  };
  struct stat old = {};
  const bool replaces = stat(model_path_.c_str(), &old) == 0;
  require(replaces || errno == ENOENT);
  if (replaces) RequireRegularFile("write", shown, old);
  MakeFolder(path.parent_path(), shown);
  std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wbx"), std::fclose);
  require(file != nullptr);
  made_.push_back(path);
  if (replaces) require(fchmod(fileno(file.get()), old.st_mode & 0777) == 0);
  uint64_t size = 0;
  content([&](std::string_view bytes) {
    require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
    size += bytes.size();
    ReportProgress("Writing", static_cast<double>(size), 0);
  });
  require(std::fflush(file.get()) == 0);
  // Flushing to the disk is slow, and only worth it when a crash could lose the old file.
  if (replaces) require(fsync(fileno(file.get())) == 0);
  require(std::fclose(file.release()) == 0);
  return size;
}

}  // namespace onnxsmith
