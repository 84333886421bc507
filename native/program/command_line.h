// Commands, and reading their words. Flags come from an operation's parameters, as in the package's command, and the
// core parses the typed text.
#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "operation/parameter.h"

namespace onnxsmith {

// Ends the program with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct CommandLine {
  std::vector<std::string> files;
  // By the parameters' names: those of the operation, and those of the command itself.
  Json arguments = Json::object();
  Json flags = Json::object();

  bool IsOn(std::string_view flag) const { return flags.value(flag, false); }
};

struct Command {
  std::string name;
  std::string_view help;
  std::string_view details;
  std::vector<std::string_view> files;  // Their names in the usage line.
  std::vector<Parameter> parameters;
  std::vector<Parameter> flags;
  // Gives the exit status.
  std::function<int(const CommandLine& line)> run;
};

// "set-dim" for "setDim".
std::string KebabCase(std::string_view name);

// A message names an argument as the API does: `sizeAnswers`. This puts the command's flag in its place.
std::string WithFlags(std::string message, const Command& command);

// `words` follow the command's name.
CommandLine ReadCommandLine(const Command& command, std::span<const std::string> words);

std::string HelpOf(const Command& command);

}  // namespace onnxsmith
