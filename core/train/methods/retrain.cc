// The paper's target: a first checkpoint again, from the pretrained encoder and all the rows.

#include "core/train/method.h"

namespace noflip {

extern const Method kRetrain = {
    .name = "retrain", .small = kFirstSmall, .base = kFirstBase, .from_pretrained = true};

}  // namespace noflip
