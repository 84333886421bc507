#include "io/save_plan.h"

#include <cmath>
#include <tuple>
#include <utility>

#include "graph/message_tensors.h"
#include "graph/proto_export.h"
#include "io/encoded_tensor.h"
#include "io/open.h"
#include "io/splice.h"
#include "support/error.h"
#include "support/limits.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

struct TensorSlot {
  Tensor tensor;
  const std::string* name;
};

bool HasMissingData(const Tensor& tensor) { return tensor.data_file() != nullptr && !tensor.data_file()->source; }

// Lays out the new data files.
class DataFiles {
 public:
  struct Place {
    size_t file;
    uint64_t offset;
  };

  DataFiles(std::string first_name, uint64_t max_size) : first_name_(std::move(first_name)), max_size_(max_size) {}

  const std::string& NameOf(size_t file) const { return files_[file].name; }
  std::vector<PlannedFile> Take() { return std::move(files_); }

  // Tensors that shared their bytes still do.
  Place Append(const ByteRange& bytes) {
    // Runtimes map large tensors into memory, which wants them on a page boundary.
    constexpr uint64_t kMappedBytes = uint64_t{1} << 20;
    const auto [entry, is_new] = places_.try_emplace({bytes.source.get(), bytes.offset, bytes.length});
    if (!is_new) return entry->second;
    uint64_t padding = bytes.length >= kMappedBytes ? (kPage - size_ % kPage) % kPage : 0;
    if (files_.empty() || (max_size_ > 0 && size_ + padding + bytes.length > max_size_)) {
      files_.push_back({.name = NthDataName(first_name_, files_.size())});
      size_ = padding = 0;
    }
    if (padding > 0) files_.back().ranges.push_back({zeros_, 0, padding});
    files_.back().ranges.push_back(bytes);
    entry->second = {files_.size() - 1, size_ + padding};
    size_ += padding + bytes.length;
    return entry->second;
  }

 private:
  static constexpr size_t kPage = 4096;

  std::string first_name_;
  uint64_t max_size_;
  std::vector<PlannedFile> files_;
  uint64_t size_ = 0;  // Of the last file.
  SourcePtr zeros_ = MemorySource(std::string(kPage, '\0'));
  std::map<std::tuple<const ByteSource*, uint64_t, uint64_t>, Place> places_;
};

// Decides where each tensor goes.
class TensorPlacer {
 public:
  TensorPlacer(const SaveOptions& options, std::set<std::string> missing)
      : form_(options.form), taken_names_(std::move(missing)), data_(FirstName(options), options.max_data_size) {}

  EncodedTensor Place(const TensorSlot& slot) {
    const Tensor& tensor = slot.tensor;
    if (form_ == SaveForm::kOneFile) return EncodeEmbedded(tensor, slot.name);
    if (HasMissingData(tensor)) return EncodeAsStored(tensor, slot.name);
    if (tensor.data_file() != nullptr && (form_ == SaveForm::kKeepData || form_ == SaveForm::kSnapshot)) {
      return EncodeRelocated(tensor, slot.name, ExistingName(*tensor.data_file()));
    }
    if (!GoesToDataFile(tensor)) return EncodeEmbedded(tensor, slot.name);
    const DataFiles::Place place = data_.Append(tensor.Data());
    return EncodeExternal(tensor, slot.name, data_.NameOf(place.file), place.offset);
  }

  std::vector<PlannedFile> TakeFiles() {
    for (PlannedFile& file : data_.Take()) {
      if (form_ != SaveForm::kSnapshot && taken_names_.contains(file.name)) {
        Refuse(Code::kNameTaken, "The model still refers to the missing file ", Quoted(file.name),
               ", so new data needs another name.");
      }
      existing_.push_back(std::move(file));
    }
    return std::move(existing_);
  }

 private:
  std::string FirstName(const SaveOptions& options) {
    if (form_ == SaveForm::kSnapshot) return UnusedName(options.data_name.empty() ? "new.data" : options.data_name);
    if (!options.data_name.empty()) return options.data_name;
    std::set<std::string> taken = options.taken_names;
    taken.insert(taken_names_.begin(), taken_names_.end());
    return UnusedDataName(options.model_name, options.layout(), taken);
  }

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

  SaveForm form_;
  std::set<std::string> taken_names_;
  DataFiles data_;
  std::map<const ByteSource*, std::string> existing_names_;
  std::vector<PlannedFile> existing_;
};

std::vector<PlannedFile> PlanInForm(std::string_view skeleton, std::span<const TensorSlot> slots,
                                    const SaveOptions& options, const std::set<std::string>& missing) {
  TensorPlacer placer(options, missing);
  std::vector<EncodedTensor> encoded;
  encoded.reserve(slots.size());
  for (const TensorSlot& slot : slots) encoded.push_back(placer.Place(slot));
  std::vector<PlannedFile> files = placer.TakeFiles();
  files.insert(files.begin(), {.ranges = SpliceTensors(skeleton, encoded)});
  return files;
}

// A tensor lies whole in one file.
void RequireRoomForLargest(std::span<const TensorSlot> slots, uint64_t max_size) {
  const TensorSlot* largest = nullptr;
  for (const TensorSlot& slot : slots) {
    if (slot.tensor.type() == kString || !slot.tensor.readable()) continue;
    if (largest == nullptr || slot.tensor.byte_size() > largest->tensor.byte_size()) largest = &slot;
  }
  if (largest == nullptr || largest->tensor.byte_size() <= max_size) return;
  const std::string& name = largest->name != nullptr ? *largest->name : largest->tensor.header().name();
  Refuse(Code::kLimit, name.empty() ? "A tensor" : "The tensor " + Quoted(name), " has ", largest->tensor.byte_size(),
         " bytes and cannot be divided, so a data file of ", Counted(max_size, "byte"), " cannot hold it.");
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

uint64_t ParseFileSize(std::string_view text) {
  constexpr std::string_view kUnits = "kmgt";
  std::string number = Lowercase(Trim(text));
  const bool binary = number.ends_with("ib");
  number.resize(number.size() - (binary ? 2 : number.ends_with('b') ? 1 : 0));
  const size_t unit = number.empty() ? std::string_view::npos : kUnits.find(number.back());
  double scale = 1;
  if (unit != std::string_view::npos) {
    scale = std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(unit + 1));
    number.pop_back();
  }
  const double bytes = std::round(AsNumber(Json(Trim(number))).value_or(0) * scale);
  if (std::isnan(bytes) || bytes < 1 || bytes > 1e18) {
    Refuse(Code::kBadArgument, Quoted(text), " is not a file size. Give bytes, or a size such as 160MB or 1.5GiB.");
  }
  return static_cast<uint64_t>(bytes);
}

std::map<std::string, std::string> MissingDataFiles(const Model& model) {
  std::map<std::string, std::string> missing;
  ForEachTensor(model, [&](const Tensor& tensor, const std::string& /*label*/) {
    if (HasMissingData(tensor)) missing.emplace(tensor.data_file()->location, tensor.data_file()->problem);
  });
  return missing;
}

std::vector<PlannedFile> PlanSave(const Model& model, const SaveOptions& options) {
  if (!options.data_name.empty() && !StaysInFolder(options.data_name)) {
    Refuse(Code::kBadArgument, "The data file ", Quoted(options.data_name), " must lie in the model's folder.");
  }
  if (options.max_data_size > 0 && (options.form == SaveForm::kOneFile || options.form == SaveForm::kKeepData)) {
    Refuse(Code::kBadArgument, "This form writes no data file, so none can be limited in size.");
  }
  std::set<std::string> missing;
  ForEachHeaderTensor(model, [&](const Tensor& tensor) {
    if (!HasMissingData(tensor)) return;
    if (options.form == SaveForm::kOneFile) Refuse(Code::kMissingData, "Cannot read a tensor: ", tensor.Defect(), ".");
    missing.insert(tensor.data_file()->location);
  });
  std::vector<TensorSlot> slots;
  const auto mark = [&](const Tensor& tensor, const std::string* name, onnx::TensorProto& marker) {
    marker.set_data_type(static_cast<int32_t>(slots.size()));
    slots.push_back({tensor, name});
    if (HasMissingData(tensor)) missing.insert(tensor.data_file()->location);
  };
  const std::string skeleton = ExportModel(model, mark).SerializeAsString();
  if (options.max_data_size > 0) RequireRoomForLargest(slots, options.max_data_size);
  SaveOptions external = options;
  external.form = SaveForm::kExternal;
  const bool spreads = options.form == SaveForm::kAuto && options.max_data_size > 0;
  std::vector<PlannedFile> files = PlanInForm(skeleton, slots, spreads ? external : options, missing);
  const auto too_large = [&] { return options.form != SaveForm::kSnapshot && files[0].size() > limits::kOneFileBytes; };
  if (too_large() && options.form == SaveForm::kAuto) files = PlanInForm(skeleton, slots, external, missing);
  if (too_large()) {
    Refuse(Code::kLimit, "The model file would have ", files[0].size(),
           " bytes, and protobuf cannot read one past 2 GB. Save it with new external data.");
  }
  return files;
}

}  // namespace onnxsmith
