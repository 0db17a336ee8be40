#pragma once

#include <string_view>

#include "server/access_file.h"
#include "server/lane.h"

namespace noflip {

// Who may make a call, and which limits it shares with others.
struct Rule {
  std::string_view method;  // Such as "noflip.v1.ModelService/Retune".
  Role role;                // The least that may.
  Lane::Kind lane;
  bool is_feedback = false;
};

// Null for a method that has no rule, and that nobody may call.
const Rule* RuleOf(std::string_view method);

}  // namespace noflip
