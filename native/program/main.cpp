// The command without Node. Exit status: 0 done; 1 refused or failed; 2 wrong usage.
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <new>

#include "native/program/commands.h"
#include "native/program/output.h"
#include "native/program/serve.h"

namespace onnxsmith {
namespace {

std::vector<Command> AllCommands() {
  std::vector<Command> commands = InspectingCommands();
  std::ranges::move(EditingCommands(), std::back_inserter(commands));
  commands.push_back({
      .name = "serve",
      .help = "Serves the npm package, which starts it when ONNXSMITH_NATIVE names this program.",
      .run =
          [](const CommandLine&) {
            // These reach the client too, which may still have files to clean up.
            for (const int signal : {SIGINT, SIGHUP}) std::signal(signal, SIG_IGN);
            Serve();
            return 0;
          },
  });
  return commands;
}

std::string Overview(const std::vector<Command>& commands) {
  size_t width = 0;
  for (const Command& command : commands) width = std::max(width, command.name.size());
  std::string text = "Usage: onnxsmith-native COMMAND [options]\n\nInspect and edit ONNX models.\n\n";
  for (const Command& command : commands)
    text += Text("  ", command.name, std::string(width + 2 - command.name.size(), ' '), command.help, "\n");
  return text + "\nFor a command's arguments and flags: onnxsmith-native COMMAND --help";
}

bool AsksForHelp(std::string_view word) { return word == "--help" || word == "-h" || word == "-?"; }

int RunProgram(std::span<const std::string> words) {
  const std::vector<Command> commands = AllCommands();
  if (words.empty()) {
    PrintMessage(Overview(commands));
    return 2;
  }
  if (AsksForHelp(words[0]) || words[0] == "--version" || words[0] == "-V") {
    PrintResult(AsksForHelp(words[0]) ? Overview(commands) : ONNXSMITH_VERSION);
    return 0;
  }
  const auto command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end()) {
    std::vector<std::string> names;
    std::ranges::transform(commands, std::back_inserter(names), &Command::name);
    throw UsageError(Text("unknown command ", Quoted(words[0]), Suggestion(words[0], names)));
  }
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), AsksForHelp)) {
    PrintResult(HelpOf(*command));
    return 0;
  }
  try {
    return command->run(ReadCommandLine(*command, words.subspan(1)));
  } catch (const Error& error) {
    throw Error(error.code(), WithFlags(error.what(), *command));
  }
}

}  // namespace
}  // namespace onnxsmith

int main(int argc, char** argv) {
  using onnxsmith::PrintMessage;
  using onnxsmith::Text;
  // A write then fails with an error, which lets a save remove its files.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A model may have a data file for each tensor, and each stays open.
  if (rlimit files = {}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  try {
    return onnxsmith::RunProgram(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const onnxsmith::UsageError& error) {
    PrintMessage(Text("error: ", error.what(), "\nAdd --help to see the usage."));
    return 2;
  } catch (const onnxsmith::Error& error) {
    PrintMessage(Text("Error: ", error.what()));
  } catch (const std::bad_alloc&) {
    PrintMessage("Error: This needs more memory than there is.");
  } catch (const std::exception& error) {
    PrintMessage(Text("Error: Unexpected failure: ", error.what()));
  }
  return 1;
}
