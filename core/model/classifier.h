#pragma once

#include <span>
#include <string>

#include "core/model/task.h"

// The task of giving each text one label.
namespace noflip {

const Task& ClassifyingTask();

// A row for each text and a column for each row of the head, as transformers' sequence classifiers
// give.
Value ClassifierLogits(const Parameters& parameters, const PackedTexts& texts, Tape& tape);

// The answer in one text's finite `logits`. Of equally likely labels, the earlier comes first.
Answer DecodeLabel(std::span<const float> logits, std::span<const std::string> labels, int top_k);

}  // namespace noflip
