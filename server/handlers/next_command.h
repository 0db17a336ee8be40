#pragma once

#include <string>

#include "core/evaluate/explain.h"

namespace noflip {

// Spells a diagnosis's remedy as a line for a shell, for `Explanation.next_command`. That field is
// the one place where the API names the CLI's commands. It is empty if nothing needs doing.
std::string NextCommand(const v1::ExplainRequest& request, const Diagnosis& diagnosis);

}  // namespace noflip
