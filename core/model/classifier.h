#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/data/answer.h"
#include "core/model/encoder.h"

// The task of giving each text one label: its head, its loss and its decoder.
namespace noflip {

// A row for each text and a column for each label, as transformers' sequence classifiers give.
Value ClassifierLogits(const Parameters& parameters, const PackedTexts& texts, Tape& tape);

// Returns the cross-entropy of one text's `logits` against the label at `target`, and replaces
// them with its gradient times `scale`.
double CrossEntropy(std::span<float> logits, size_t target, double scale);

// The cross-entropy of one text's `logits` against `truth`. Unset if that is none of `labels`.
std::optional<float> LabelLoss(std::span<const float> logits, std::span<const std::string> labels,
                               std::string_view truth);

// The answer in one text's finite `logits`. Of equally likely labels, the earlier comes first.
Answer DecodeLabel(std::span<const float> logits, std::span<const std::string> labels, int top_k);

}  // namespace noflip
