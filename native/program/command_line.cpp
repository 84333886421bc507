#include "native/program/command_line.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace onnxsmith {
namespace {

template <typename... Pieces>
[[noreturn]] void RefuseUsage(const Pieces&... pieces) {
  throw UsageError(Text(pieces...));
}

bool TakesSeveral(Kind kind) {
  constexpr std::array kLists = {Kind::kChoices, Kind::kIntegers, Kind::kStrings, Kind::kStringMap, Kind::kDims,
                                 Kind::kDimMap,  Kind::kDimsMap,  Kind::kValues,  Kind::kNodes,     Kind::kModels};
  return std::ranges::find(kLists, kind) != kLists.end();
}

bool IsPositional(const Parameter& parameter) { return parameter.positional && parameter.kind != Kind::kBoolean; }

// A negative number is a value.
bool IsFlag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word[1] != '.' && std::isdigit(static_cast<unsigned char>(word[1])) == 0;
}

std::string UsageOf(const Parameter& parameter) {
  const std::string name = KebabCase(parameter.name);
  const std::string_view more = TakesSeveral(parameter.kind) ? "..." : "";
  if (IsPositional(parameter)) return parameter.required ? Text("<", name, more, ">") : Text("[", name, more, "]");
  if (parameter.kind == Kind::kBoolean) return Text(parameter.fallback == "true" ? "--[no-]" : "--", name);
  return Text("--", name, " <", KebabCase(KindName(parameter.kind)), more, ">");
}

// The shell splits an unquoted [1, 3] into words.
void JoinSplitText(Kind kind, Json& argument) {
  if (!argument.is_array()) return;
  const std::string text = Join(argument.get<std::vector<std::string>>(), " ");
  const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
  if (is_bracketed || kind == Kind::kDims || kind == Kind::kDimsMap || kind == Kind::kIntegers) argument = text;
}

class WordReader {
 public:
  WordReader(const Command& command, std::span<const std::string> words) : command_(&command), words_(words) {}

  CommandLine Read() {
    std::vector<std::string> operands;
    bool flags_ended = false;
    while (!words_.empty()) {
      const std::string& word = Take();
      if (flags_ended || !IsFlag(word)) {
        operands.push_back(word);
      } else if (word == "--") {
        flags_ended = true;
      } else {
        ReadFlag(word);
      }
    }
    ReadOperands(operands);
    Finish(command_->parameters, line_.arguments);
    Finish(command_->flags, line_.flags);
    return std::move(line_);
  }

 private:
  const std::string& Take() {
    const std::string& word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  void ReadFlag(const std::string& word) {
    if (TryFlag(word, command_->parameters, line_.arguments) || TryFlag(word, command_->flags, line_.flags)) return;
    if (word == "--verify")
      RefuseUsage("--verify needs ONNX Runtime, which this program does not have: use the onnxsmith command");
    std::vector<std::string> known;
    for (const auto* parameters : {&command_->parameters, &command_->flags}) {
      for (const Parameter& parameter : *parameters) known.push_back("--" + KebabCase(parameter.name));
    }
    RefuseUsage("unknown option ", Quoted(word), Suggestion(word, known));
  }

  bool TryFlag(const std::string& word, const std::vector<Parameter>& parameters, Json& given) {
    const size_t equals = word.find('=');
    for (const Parameter& parameter : parameters) {
      const auto is_spelt = [&](std::string_view prefix, std::string_view flag) {
        return flag == Text(prefix, KebabCase(parameter.name)) ||
               (!parameter.alias.empty() && flag == Text(prefix, KebabCase(parameter.alias)));
      };
      if (parameter.kind == Kind::kBoolean && (is_spelt("--", word) || is_spelt("--no-", word))) {
        given[parameter.name] = is_spelt("--", word);
        return true;
      }
      if (parameter.kind == Kind::kBoolean || parameter.positional || !is_spelt("--", word.substr(0, equals))) continue;
      const bool has_value = equals != std::string::npos;
      if (!has_value && words_.empty()) RefuseUsage("option '", UsageOf(parameter), "' argument missing");
      Add(parameter, has_value ? word.substr(equals + 1) : Take(), given);
      // The singular name of a list takes one item at a time, so the files may still follow it.
      const bool takes_more =
          !has_value && TakesSeveral(parameter.kind) && word + "s" != "--" + KebabCase(parameter.name);
      while (takes_more && !words_.empty() && !IsFlag(words_.front())) Add(parameter, Take(), given);
      return true;
    }
    return false;
  }

  static void Add(const Parameter& parameter, const std::string& value, Json& given) {
    if (TakesSeveral(parameter.kind)) {
      given[parameter.name].push_back(value);
    } else if (given.contains(parameter.name)) {
      RefuseUsage("option '", UsageOf(parameter), "' is given twice");
    } else {
      given[parameter.name] = value;
    }
  }

  void ReadOperands(const std::vector<std::string>& operands) {
    words_ = operands;
    for (const std::string_view file : command_->files) {
      if (words_.empty()) RefuseUsage("missing required argument '", file, "'");
      line_.files.push_back(Take());
    }
    for (const Parameter& parameter : command_->parameters) {
      if (!IsPositional(parameter) || words_.empty()) continue;
      Add(parameter, Take(), line_.arguments);
      while (TakesSeveral(parameter.kind) && !words_.empty()) Add(parameter, Take(), line_.arguments);
    }
    if (!words_.empty()) RefuseUsage("too many arguments for '", command_->name, "', from ", Quoted(Take()), " on");
  }

  static void Finish(const std::vector<Parameter>& parameters, Json& given) {
    for (const Parameter& parameter : parameters) {
      if (given.contains(parameter.name)) {
        JoinSplitText(parameter.kind, given[parameter.name]);
      } else if (parameter.required && IsPositional(parameter)) {
        RefuseUsage("missing required argument '", KebabCase(parameter.name), "'");
      } else if (parameter.required) {
        RefuseUsage("required option '", UsageOf(parameter), "' not specified");
      }
    }
  }

  const Command* command_;
  std::span<const std::string> words_;
  CommandLine line_;
};

}  // namespace

std::string KebabCase(std::string_view name) {
  std::string kebab;
  for (const char character : name) {
    if (character >= 'A' && character <= 'Z') kebab += '-';
    kebab += character;
  }
  return Lowercase(kebab);
}

std::string WithFlags(std::string message, const Command& command) {
  for (const auto* parameters : {&command.parameters, &command.flags}) {
    for (const Parameter& parameter : *parameters) {
      const std::string marked = Text('`', parameter.name, '`');
      for (size_t at = message.find(marked); at != std::string::npos; at = message.find(marked, at))
        message.replace(at, marked.size(), "--" + KebabCase(parameter.name));
    }
  }
  return message;
}

CommandLine ReadCommandLine(const Command& command, std::span<const std::string> words) {
  return WordReader(command, words).Read();
}

std::string HelpOf(const Command& command) {
  std::string usage = Text("Usage: onnxsmith-native ", command.name, " [options]");
  for (const std::string_view file : command.files) usage += Text(" <", file, ">");
  std::string list;
  for (const auto* parameters : {&command.parameters, &command.flags}) {
    for (const Parameter& parameter : *parameters) {
      if (IsPositional(parameter)) usage += " " + UsageOf(parameter);
      list += Text("\n  ", UsageOf(parameter), "\n      ", parameter.help);
      const std::vector<std::string> choices(parameter.choices.begin(), parameter.choices.end());
      if (!choices.empty()) list += Text(" (one of: ", Join(choices), ")");
      if (!parameter.fallback.empty()) list += Text(" (default: ", parameter.fallback, ")");
    }
  }
  return Text(usage, "\n\n", command.help, command.details.empty() ? "" : " ", command.details, "\n", list);
}

}  // namespace onnxsmith
