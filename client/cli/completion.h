#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/cli/command.h"

namespace noflip::client {

// The candidates for the word that is being typed.
struct Completion {
  std::vector<std::string> words;
  bool files = false;
  bool models = false;
  std::vector<std::string> global_flags;  // As typed so far, with their values.
};

// `words` follow the program's name. The last is the one being typed, and may be empty.
Completion Complete(const Command& program, std::span<const std::string> words);

}  // namespace noflip::client
