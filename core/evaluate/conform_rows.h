#pragma once

#include <span>

#include "core/predict/servable.h"

namespace noflip {

// Writes each row's answer in the task's format, in which "billing" may stand for a list of that
// one label. Refuses an answer that has no such form, and a text that is not the kind of `input`.
absl::Status ConformRows(const Task& task, v1::TextInput input, std::span<v1::Row> rows);

inline absl::Status ConformRows(const Servable& target, std::span<v1::Row> rows) {
  return ConformRows(target.task(), target.input(), rows);
}

}  // namespace noflip
