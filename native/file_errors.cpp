#include "native/file_errors.h"

#include <cerrno>
#include <map>
#include <system_error>

#include "support/error.h"

namespace onnxsmith {

void RefuseFile(std::string_view action, const std::filesystem::path& path, int error) {
  static const std::map<int, std::string_view> kReasons = {
      {ENOENT, "there is no such file or folder"},
      {ENOTDIR, "a part of its path is not a folder"},
      {EACCES, "permission is denied"},
      {EPERM, "permission is denied"},
      {EISDIR, "it is a folder"},
      {EEXIST, "a file is in the way"},
      {ENOSPC, "the disk is full"},
      {EDQUOT, "the disk quota is used up"},
      {EFBIG, "it would pass the largest file size allowed"},
      {EMFILE, "too many files are open"},
      {EROFS, "the disk is read-only"},
      {ELOOP, "its symbolic links form a loop"},
  };
  const auto known = kReasons.find(error);
  const std::string reason =
      known != kReasons.end() ? std::string(known->second) : Lowercase(std::generic_category().message(error));
  Refuse(error == ENOENT ? Code::kNotFound : Code::kIo, "Cannot ", action, " ", Quoted(path.string()), ": ", reason,
         ".");
}

void RequireRegularFile(std::string_view action, const std::filesystem::path& path, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) RefuseFile(action, path, EISDIR);
  if (!S_ISREG(status.st_mode))
    Refuse(Code::kIo, "Cannot ", action, " ", Quoted(path.string()), ": it is not a regular file.");
}

}  // namespace onnxsmith
