// Saving reads no weights: it lists the ranges that make up each file, and the host copies them.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "io/data_names.h"
#include "support/byte_source.h"

namespace onnxsmith {

enum class SaveForm {
  kAuto,      // External tensors stay external; all large ones become so if one file would pass 2 GB.
  kOneFile,   // Refused past 2 GB, and if data is missing.
  kExternal,  // All large tensors go to the data file.
  kKeepData,  // Only the graph is written. It refers to the existing data files, and holds changed tensors itself.
  kSnapshot,  // For reopening in this program: nothing moves, and no size is too large.
};

struct SaveOptions {
  SaveForm form = SaveForm::kAuto;
  std::string data_name = "model.onnx.data";
  // With an empty `data_name`, the data files are named after the model's file, and avoid `taken_names`.
  std::string model_name;
  std::set<std::string> taken_names;
  // Spreads the data over files of at most this size, and makes kAuto mean kExternal. 0 gives one file.
  uint64_t max_data_size = 0;
  // Editor::PlanSave refuses a model to which the edits added errors, unless this is set.
  bool force = false;

  DataLayout layout() const { return max_data_size > 0 ? DataLayout::kSpread : DataLayout::kOneFile; }
};

// A number of bytes, perhaps with a unit: "160MB", "1.5 GiB".
uint64_t ParseFileSize(std::string_view text);

struct PlannedFile {
  std::string name;  // Empty for the model file.
  std::vector<ByteRange> ranges;
  bool existing = false;  // A data file that is referred to as it is.

  uint64_t size() const;
  std::string ReadAll() const;
};

// The model file, then its data files. References to missing data files are kept as they are.
std::vector<PlannedFile> PlanSave(const Model& model, const SaveOptions& options);

// The data files that the model refers to and cannot read: why, by location.
std::map<std::string, std::string> MissingDataFiles(const Model& model);

}  // namespace onnxsmith
