#pragma once

#include <string>

#include "core/evaluate/label_names.h"
#include "noflip/v1/explanation.pb.h"

namespace noflip {

// What to do next about a complaint.
enum class Remedy { kNone, kNameLabel, kRetune, kOverride, kRollback, kUpdate };

// In both, `names` are the live release's labels, and the explanation has its verdict.
std::string Summarize(const v1::ExplainRequest& request, const LabelNames& names,
                      const v1::Explanation& out);
Remedy ChooseRemedy(const LabelNames& names, const v1::Explanation& out);

}  // namespace noflip
