// Saving reads no weights: it lists the ranges that make up each file, and the host copies them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/model.h"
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
};

struct PlannedFile {
  std::string name;  // Empty for the model file.
  std::vector<ByteRange> ranges;
  bool existing = false;  // A data file that is referred to as it is.

  uint64_t size() const;
  std::string ReadAll() const;
};

// The model file, then its data files. References to missing data files are kept as they are.
std::vector<PlannedFile> PlanSave(const Model& model, const SaveOptions& options);

}  // namespace onnxsmith
