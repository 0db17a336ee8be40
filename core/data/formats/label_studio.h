#pragma once

#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/data/json_text.h"

namespace noflip {

bool IsLabelStudioTask(const JsonMembers& members);

// Flattens the tasks of Label Studio's full JSON export into rows. Both arguments must outlive it.
class LabelStudioTasks {
 public:
  using AddRow = absl::FunctionRef<absl::Status(const JsonMembers& row)>;

  LabelStudioTasks(JsonText& json, const RowFormat& format) : json_(json), format_(format) {}

  // Adds a row for each annotation, so that the commonest label wins. If an annotation is marked as
  // the ground truth, the others are ignored. Predictions are never taken as labels.
  absl::Status Add(int line, const JsonMembers& task, AddRow add);
  // Returns an error if there were annotations but none of them gave a label.
  absl::Status Finish() const;

 private:
  JsonText& json_;
  const RowFormat& format_;
  // The line and the control's name of the first annotation, for an error message.
  std::optional<std::pair<int, std::string>> first_answer_;
  std::string question_;  // The name of the control that gives the labels.
};

}  // namespace noflip
