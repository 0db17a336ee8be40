// Ordinary fine-tuning, which adds nothing to the training loop.

#include "core/train/method.h"

namespace noflip {

const Method kFinetune = {.name = "finetune", .suits_first_checkpoint = true};

}  // namespace noflip
