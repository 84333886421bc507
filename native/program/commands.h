#pragma once

#include <vector>

#include "native/program/command_line.h"

namespace onnxsmith {

// `info` and `check`.
std::vector<Command> InspectingCommands();

// `apply`, and a command for each edit.
std::vector<Command> EditingCommands();

}  // namespace onnxsmith
