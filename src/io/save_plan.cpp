#include "io/save_plan.h"

#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "graph/proto_export.h"
#include "io/encoded_tensor.h"
#include "io/open.h"
#include "io/splice.h"
#include "support/error.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

struct TensorSlot {
  Tensor tensor;
  const std::string* name;
};

bool HasMissingData(const Tensor& tensor) { return tensor.data_file() != nullptr && !tensor.data_file()->source; }

// Decides where each tensor goes, and lays out the data file.
class TensorPlacer {
 public:
  TensorPlacer(SaveForm form, std::string data_name, std::span<const TensorSlot> slots)
      : form_(form), data_{.name = std::move(data_name)} {
    for (const TensorSlot& slot : slots) {
      if (HasMissingData(slot.tensor)) taken_names_.insert(slot.tensor.data_file()->location);
    }
    if (form == SaveForm::kSnapshot) data_.name = UnusedName(data_.name);
  }

  EncodedTensor Place(const TensorSlot& slot) {
    const Tensor& tensor = slot.tensor;
    if (form_ == SaveForm::kOneFile) return EncodeEmbedded(tensor, slot.name);
    if (HasMissingData(tensor)) return EncodeAsStored(tensor, slot.name);
    if (tensor.data_file() != nullptr && (form_ == SaveForm::kKeepData || form_ == SaveForm::kSnapshot)) {
      return EncodeRelocated(tensor, slot.name, ExistingName(*tensor.data_file()));
    }
    if (!GoesToDataFile(tensor)) return EncodeEmbedded(tensor, slot.name);
    return EncodeExternal(tensor, slot.name, data_.name, Append(tensor.Data()));
  }

  std::vector<PlannedFile> TakeFiles() {
    if (data_.ranges.empty()) return std::move(existing_);
    if (form_ != SaveForm::kSnapshot && taken_names_.contains(data_.name)) {
      Refuse(Code::kNameTaken, "The model still refers to the missing file ", Quoted(data_.name),
             ", so new data needs another name.");
    }
    existing_.push_back(std::move(data_));
    return std::move(existing_);
  }

 private:
  bool GoesToDataFile(const Tensor& tensor) const {
    if (form_ == SaveForm::kKeepData || tensor.type() == kString || tensor.byte_size() == 0) return false;
    if (tensor.data_file() != nullptr) return true;
    // A tensor with a defect stays as it came.
    return tensor.byte_size() > kSmallTensorBytes && (form_ == SaveForm::kExternal || tensor.prefers_external()) &&
           tensor.readable();
  }

  std::string UnusedName(std::string name) {
    while (!taken_names_.insert(name).second) name += "_";
    return name;
  }

  // Merged models may each have had a data file of one name.
  const std::string& ExistingName(const DataFile& file) {
    const auto [entry, is_new] = existing_names_.try_emplace(file.source.get());
    if (is_new) {
      entry->second = UnusedName(file.location);
      existing_.push_back({entry->second, {WholeOf(file.source)}, true});
    }
    return entry->second;
  }

  // Tensors that shared their bytes still do.
  uint64_t Append(const ByteRange& bytes) {
    // Runtimes map large tensors into memory, which wants them on a page boundary.
    constexpr uint64_t kMappedBytes = uint64_t{1} << 20;
    const auto [entry, is_new] = offsets_.try_emplace({bytes.source.get(), bytes.offset, bytes.length});
    if (!is_new) return entry->second;
    if (bytes.length >= kMappedBytes && data_size_ % kPage != 0) {
      data_.ranges.push_back({zeros_, 0, kPage - data_size_ % kPage});
      data_size_ += data_.ranges.back().length;
    }
    data_.ranges.push_back(bytes);
    entry->second = std::exchange(data_size_, data_size_ + bytes.length);
    return entry->second;
  }

  static constexpr size_t kPage = 4096;

  SaveForm form_;
  PlannedFile data_;
  uint64_t data_size_ = 0;
  SourcePtr zeros_ = MemorySource(std::string(kPage, '\0'));
  std::map<std::tuple<const ByteSource*, uint64_t, uint64_t>, uint64_t> offsets_;
  std::set<std::string> taken_names_;
  std::map<const ByteSource*, std::string> existing_names_;
  std::vector<PlannedFile> existing_;
};

std::vector<PlannedFile> PlanInForm(std::string_view skeleton, std::span<const TensorSlot> slots, SaveForm form,
                                    const std::string& data_name) {
  TensorPlacer placer(form, data_name, slots);
  std::vector<EncodedTensor> encoded;
  encoded.reserve(slots.size());
  for (const TensorSlot& slot : slots) encoded.push_back(placer.Place(slot));
  std::vector<PlannedFile> files = placer.TakeFiles();
  files.insert(files.begin(), {.ranges = SpliceTensors(skeleton, encoded)});
  return files;
}

}  // namespace

uint64_t PlannedFile::size() const {
  uint64_t total = 0;
  for (const ByteRange& range : ranges) total += range.length;
  return total;
}

std::string PlannedFile::ReadAll() const {
  std::string bytes;
  for (const ByteRange& range : ranges) bytes += range.ReadAll();
  return bytes;
}

std::vector<PlannedFile> PlanSave(const Model& model, const SaveOptions& options) {
  if (!StaysInFolder(options.data_name)) {
    Refuse(Code::kBadArgument, "The data file ", Quoted(options.data_name), " must lie in the model's folder.");
  }
  std::vector<TensorSlot> slots;
  const auto mark = [&](const Tensor& tensor, const std::string* name, onnx::TensorProto& marker) {
    marker.set_data_type(static_cast<int32_t>(slots.size()));
    slots.push_back({tensor, name});
  };
  const std::string skeleton = ExportModel(model, mark).SerializeAsString();
  std::vector<PlannedFile> files = PlanInForm(skeleton, slots, options.form, options.data_name);
  const auto too_large = [&] { return options.form != SaveForm::kSnapshot && files[0].size() > limits::kOneFileBytes; };
  if (too_large() && options.form == SaveForm::kAuto)
    files = PlanInForm(skeleton, slots, SaveForm::kExternal, options.data_name);
  if (too_large()) {
    Refuse(Code::kLimit, "The model file would have ", files[0].size(),
           " bytes, and protobuf cannot read one past 2 GB. Save it with new external data.");
  }
  return files;
}

}  // namespace onnxsmith
