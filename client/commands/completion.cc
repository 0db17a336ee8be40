#include "client/cli/completion.h"

#include <unistd.h>

#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "completion_scripts.h"

namespace noflip::client {
namespace {

// Asks the server that the words typed so far name. The user's shell is waiting, so an alarm ends
// the program after one second.
std::vector<std::string> ModelNames(const Command& program, std::vector<std::string> words) {
  words.insert(words.end(), {"models", "list"});
  const absl::StatusOr<CommandLine> line = ParseCommandLine(program, words);
  if (!line.ok()) return {};
  alarm(1);
  Invocation run(words, line->arguments);
  const auto all =
      run.List(kListModels, v1::ListModelsRequest()).value_or(v1::ListModelsResponse());
  std::vector<std::string> names;
  for (const v1::Model& model : all.models()) names.push_back(model.name());
  return names;
}

absl::Status PrintCompletion(const Invocation& run) {
  const std::string shell = run.arguments().Text("SHELL");
  const std::vector<std::string> words = run.arguments().All("WORD");
  if (words.empty()) {
    Emit(shell == "bash" ? kBash : shell == "zsh" ? kZsh : kFish);
    return absl::OkStatus();
  }
  const Command program = Program();
  Completion found = Complete(program, words);
  if (found.files) Emit(":files\n");
  if (found.models) found.words = ModelNames(program, found.global_flags);
  for (const std::string& word : found.words) {
    const bool plain =
        word.find_first_not_of(
            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.") == word.npos;
    if (plain && word.starts_with(words.back())) Emit(word + "\n");
  }
  return absl::OkStatus();
}

}  // namespace

Command CompletionCommand() {
  return {.name = "completion",
          .summary = "Print a script with which a shell completes commands, flags and models",
          .examples = {"source <(noflip completion bash)", "noflip completion fish | source"},
          .parameters = {{Positional("SHELL", "bash, zsh or fish").Choices({"bash", "zsh", "fish"}),
                          Positional("WORD", "For that script: the words so far")
                              .Optional()
                              .Repeated()
                              .FreeText()
                              .Path()}},
          .run = PrintCompletion};
}

}  // namespace noflip::client
