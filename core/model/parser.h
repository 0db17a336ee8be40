#pragma once

#include "core/model/task.h"

namespace noflip {

// The task of giving each text a tree (Gaddy et al., 2020). At each step it takes the likeliest of
// the moves that a Derivation allows, and a tree's score is the product of their probabilities.
const Task& ParsingTask();

}  // namespace noflip
