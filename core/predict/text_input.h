#pragma once

#include <span>
#include <string_view>

#include "core/tasks/task.h"
#include "noflip/v1/checkpoint.pb.h"
#include "noflip/v1/dataset.pb.h"

// Whether a model reads single texts or pairs. Its weights would answer either, and give nonsense
// for the kind that they were not trained on.
namespace noflip {

// What a model with this task reads, judging by the first of its rows.
v1::TextInput InputFor(const Task& task, std::span<const v1::Row> train,
                       std::span<const v1::Row> dev);

// Refuses a text, or a joined pair, that such a model does not read.
absl::Status CheckInput(v1::TextInput input, std::string_view text);

}  // namespace noflip
