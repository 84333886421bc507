#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/byte_source.h"
#include "tensor/element_type.h"

namespace onnxsmith {

using Shape = std::vector<int64_t>;

// Saturates at 2^59, and is 0 if any size is negative.
uint64_t ElementCount(std::span<const int64_t> shape);

// Data of up to this size is kept in memory, and stays in the model file when the rest is external.
inline constexpr uint64_t kSmallTensorBytes = 1024;

// A file that tensors' external_data entries name. It is bound once, just after the model is read.
struct DataFile {
  std::string location;
  SourcePtr source;     // Null if the file is missing or may not be read,
  std::string problem;  // and then the reason, naming the file.
};

// An immutable tensor that is cheap to copy. Its data is held (in the message), referenced (a range of a file) or
// derived (computed piece by piece when read). Only the readers below touch the data.
class Tensor {
 public:
  // A large payload that the reader left in the model file, as it is encoded there.
  struct Stored {
    int field = 0;  // The TensorProto field number.
    ByteRange range;
  };

  explicit Tensor(onnx::TensorProto held);
  Tensor(onnx::TensorProto header, Stored stored);
  Tensor(onnx::TensorProto header, std::shared_ptr<const DataFile> file);

  // `bytes` is laid out as raw_data.
  static Tensor FromBytes(ElementType type, const Shape& shape, std::string bytes);
  // Stays lazy unless it is small.
  static Tensor FromRange(ElementType type, const Shape& shape, ByteRange bytes);
  static Tensor FromDoubles(ElementType type, const Shape& shape, std::span<const double> numbers);
  static Tensor FromInts(ElementType type, const Shape& shape, std::span<const int64_t> numbers);
  static Tensor FromStrings(const Shape& shape, std::span<const std::string> strings);
  static Tensor Int64List(std::span<const int64_t> numbers);
  static Tensor Scalar(ElementType type, double number);

  ElementType type() const;
  const Shape& shape() const;
  size_t rank() const { return shape().size(); }
  uint64_t element_count() const;
  // As raw_data; for strings, their summed lengths.
  uint64_t byte_size() const;

  // Why the data cannot be read (a missing file, a length that contradicts the shape), or nothing. Reads no data.
  std::string Defect() const;
  bool readable() const { return Defect().empty(); }

  // The data as raw_data, however it is stored. This and the readers below refuse a tensor with a defect.
  ByteRange Data() const;
  std::string Bytes() const;
  // Two numbers for each complex element. See element_codec.h.
  std::vector<double> Doubles() const;
  std::vector<double> Doubles(uint64_t first, size_t count) const;
  std::vector<int64_t> Ints() const;
  std::vector<int64_t> Ints(uint64_t first, size_t count) const;
  std::vector<std::string> Strings() const;

  // The same data, unread, with another shape of equal count.
  Tensor WithShape(const Shape& shape) const;
  // This data with `old`'s name, doc string, metadata and unknown fields; external if `old` was.
  Tensor Replacing(const Tensor& old) const;

  // Every field but a large payload. An initializer goes by its value's name, not by the name in here.
  const onnx::TensorProto& header() const;
  // The whole message, with the data read into it.
  onnx::TensorProto ToHeldProto() const;
  const std::optional<Stored>& stored() const;
  // Null unless the data lies in an external file.
  const DataFile* data_file() const;
  // Whether a save that keeps the model's form puts the data in the data file.
  bool prefers_external() const;
  // Whether both are copies of one object; says nothing of equal tensors made apart.
  bool IsSameObject(const Tensor& other) const { return state_ == other.state_; }

 private:
  struct State;
  explicit Tensor(State state);
  void RequireReadable() const;

  std::shared_ptr<const State> state_;
};

}  // namespace onnxsmith
