#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/head.h"
#include "core/model/lesson.h"
#include "core/train/train.h"
#include "core/weights/network.h"

namespace noflip {

// The one head with these labels for its rows, or two, as Guidance::second_head says.
std::vector<Head> HeadsOf(std::span<const std::string> labels, size_t second_head = 0);

// Refuses no examples at all, an answer that its head cannot give, and a negative weight.
absl::StatusOr<std::vector<Lesson>> EncodeExamples(const Network& network,
                                                   std::span<const Head> heads,
                                                   std::span<const Example> examples);

// With no targets yet.
std::vector<Lesson> EncodeTexts(const Network& network, std::span<const std::string_view> texts);

}  // namespace noflip
