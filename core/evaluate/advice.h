#pragma once

#include <string>

#include "core/evaluate/label_names.h"
#include "noflip/v1/explanation.pb.h"

namespace noflip {

// What to do next about a complaint.
enum class Remedy { kNone, kNameLabel, kRetune, kFix, kOverride, kRollback, kUpdate };

// In both, `names` are the live release's labels, and the explanation has its verdict.
std::string Summarize(const v1::ExplainRequest& request, const LabelNames& names,
                      const v1::Explanation& out);
// `can_fix` is false for a task that has no fixes.
Remedy ChooseRemedy(const LabelNames& names, const v1::Explanation& out, bool can_fix);

}  // namespace noflip
