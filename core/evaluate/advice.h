#pragma once

#include "core/evaluate/label_names.h"
#include "noflip/v1/explanation.pb.h"

namespace noflip {

// Puts an explanation's verdict into words, and gives it the next command. `names` are the live
// release's labels.
void Advise(const v1::ExplainRequest& request, const LabelNames& names, v1::Explanation& out);

}  // namespace noflip
