#include "client/cli/completion.h"

#include <algorithm>

namespace noflip::client {
namespace {

std::vector<const Parameter*> ParametersOf(const Command& command) {
  std::vector<const Parameter*> all;
  for (const Parameters& parameters : command.parameters) {
    for (const Parameter& parameter : parameters) all.push_back(&parameter);
  }
  return all;
}

const Parameter* FindFlag(const Command& command, std::string_view word) {
  for (const Parameter* parameter : ParametersOf(command)) {
    if (parameter->is_flag() && parameter->name == word.substr(0, word.find('='))) return parameter;
  }
  return nullptr;
}

const Parameter* FindPositional(const Command& command, size_t index) {
  for (const Parameter* parameter : ParametersOf(command)) {
    if (!parameter->is_flag() && (parameter->repeated || index-- == 0)) return parameter;
  }
  return nullptr;
}

}  // namespace

Completion Complete(const Command& program, std::span<const std::string> words) {
  Completion found;
  const Command* command = &program;
  const Parameter* open_flag = nullptr;  // The flag whose value comes next.
  bool global = false;
  size_t positionals = 0;
  for (const std::string& word : words.first(words.size() - 1)) {
    const auto child = std::ranges::find(command->subcommands, word, &Command::name);
    if (open_flag != nullptr) {
      open_flag = nullptr;
    } else if (word.starts_with("--")) {
      global = FindFlag(program, word) != nullptr;
      open_flag = FindFlag(global ? program : *command, word);
      if (open_flag != nullptr && (open_flag->is_switch() || word != open_flag->name))
        open_flag = nullptr;
    } else {
      global = false;
      if (child != command->subcommands.end()) {
        command = &*child;
      } else {
        ++positionals;
      }
    }
    if (global) found.global_flags.push_back(word);
  }

  if (open_flag == nullptr && words.back().starts_with('-')) {
    for (const Command* owner : {command, &program}) {
      for (const Parameter* parameter : ParametersOf(*owner)) {
        if (parameter->is_flag()) found.words.push_back(parameter->name);
      }
      if (command == &program) break;
    }
    found.words.emplace_back("--help");
  } else if (const Parameter* value =
                 open_flag != nullptr ? open_flag : FindPositional(*command, positionals)) {
    found.words = value->choices;
    found.files = value->path;
    found.models = value->name == "MODEL";
  } else {
    for (const Command& child : command->subcommands) found.words.push_back(child.name);
  }
  return found;
}

}  // namespace noflip::client
