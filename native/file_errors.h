#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string_view>

namespace onnxsmith {

// "Cannot read 'x': permission is denied." `action` is "read" or "write", and `error` is a value of errno.
[[noreturn]] void RefuseFile(std::string_view action, const std::filesystem::path& path, int error);

void RequireRegularFile(std::string_view action, const std::filesystem::path& path, const struct stat& status);

}  // namespace onnxsmith
