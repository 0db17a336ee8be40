#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/soft_target.h"
#include "core/text/encoding.h"
#include "core/train/train.h"
#include "core/weights/network.h"

namespace noflip {

// An example as the model reads it.
struct Lesson {
  Encoding text;
  std::optional<size_t> label;  // Its row in the head.
  float weight = 1;
  SoftTarget taught;
};

// Refuses no examples at all, a label that is not among `labels`, and a negative weight.
absl::StatusOr<std::vector<Lesson>> EncodeExamples(const Network& network,
                                                   const std::vector<std::string>& labels,
                                                   std::span<const Example> examples);

// With no targets yet.
std::vector<Lesson> EncodeTexts(const Network& network, std::span<const std::string_view> texts);

std::vector<const Encoding*> TextsOf(std::span<const Lesson> lessons);

}  // namespace noflip
