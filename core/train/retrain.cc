// The paper's target: a first checkpoint again, from the pretrained encoder and all the rows.

#include "core/train/method.h"

namespace noflip {

const Method kRetrain = {
    .name = "retrain", .small = {10, 5e-5, 1e-2}, .base = {16, 6e-5, 1e-3}, .starts_afresh = true};

}  // namespace noflip
