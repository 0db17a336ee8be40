#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/parameter.h"

namespace noflip::client {

class Invocation;

// A command, which has `run`, or a group of commands, which has `subcommands`.
struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Parameters> parameters;  // Grouped, so that commands can share a group.
  std::function<absl::Status(Invocation&)> run;
  std::vector<Command> subcommands;
};

struct CommandLine {
  const Command* command = nullptr;  // Null if the program only has to print `answer`.
  Arguments arguments;
  std::string answer;  // The text of --help or --version.
};

// Reads the words after the program's name. The parameters of `program` are global: they may come
// anywhere, or from their variables. Every error is a UsageError.
absl::StatusOr<CommandLine> ParseCommandLine(const Command& program,
                                             const std::vector<std::string>& words);

}  // namespace noflip::client
