#include "io/foreign_files.h"

#include <array>
#include <string>

#include "support/text.h"

namespace onnxsmith {
namespace {

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "version https://git-lfs",
     "a Git LFS pointer, not the model itself. Run `git lfs pull`, or download the raw file"},
    {0, "PK\x03\x04",
     "a zip archive, such as a PyTorch or Keras checkpoint. Unpack the .onnx file, or export the model to ONNX"},
    {0, "PK\x05\x06", "an empty zip archive"},
    {0, "\x1F\x8B", "a gzip archive. Unpack it first"},
    {257, "ustar", "a tar archive. Unpack it first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model. Export the model to ONNX"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "\x80\x02", "a Python pickle, such as an old PyTorch checkpoint. Export the model to ONNX"},
    {0, "\x80\x04\x95", "a Python pickle. Export the model to ONNX"},
    {0, "GGUF", "a GGUF model, not an ONNX model"},
    {4, "TFL3", "a TensorFlow Lite model, not an ONNX model"},
    {4, "ORTM", "in ONNX Runtime's own .ort format. Open the .onnx file that it was made from"},
    {6, std::string_view("\0\0{\"", 4), "a safetensors file, which holds weights but no graph"},
});

}  // namespace

std::string_view DescribeForeignFile(std::string_view start) {
  if (start.empty()) return "empty";
  // A model starts with its IR version, and may hold any text after that.
  if (start[0] == '\x08') return "";
  for (const auto& [offset, bytes, description] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(bytes)) return description;
  }
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  const std::string text = Lowercase(Trim(start));
  for (const std::string_view opening : {"<!doctype", "<html", "<head", "<body", "<!--", "<?xml"}) {
    if (text.starts_with(opening))
      return "a saved web page (HTML), not the model itself. Use the site's link to the raw file";
  }
  return "";
}

}  // namespace onnxsmith
