#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "support/byte_source.h"

namespace onnxsmith {

struct OpenedModel {
  std::unique_ptr<Model> model;
  // The binary file that it was read from; null if it was text.
  SourcePtr original;
  // For the host to bind, by setting `source` or a better `problem`. Those that leave the model's folder are not here.
  std::vector<std::shared_ptr<DataFile>> data_files;
  bool has_external_data = false;
};

// Reads the graph and leaves large tensors in `source`. `name` is the file's name, for messages and to tell its format.
OpenedModel OpenModel(const SourcePtr& source, std::string_view name);

// Call it once the data files are bound. It reads the external tensors of functions' attribute defaults and of
// training_info into their messages, where edits find them and a save keeps them.
void EmbedHeaderTensors(const OpenedModel& opened);

// Every location that the model file names, without linking its graph.
std::vector<std::string> DataFilesNamedIn(const SourcePtr& source, std::string_view name);

// Whether a data file's location is relative and stays inside the model's folder, on any system.
bool StaysInFolder(std::string_view location);

}  // namespace onnxsmith
