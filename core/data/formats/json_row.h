#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/data/json_text.h"
#include "core/data/record.h"
#include "core/data/row_builder.h"

namespace noflip {

// Reads the values of a JSON text that are rows. Both arguments must outlive it.
class JsonRowReader {
 public:
  JsonRowReader(JsonText& json, RowBuilder& rows) : json_(json), rows_(rows) {}

  // An object, a string for a text alone, or an array, which is a line of a table.
  absl::Status Add(std::string_view row);
  absl::Status AddObject(int line, const JsonMembers& members);
  // Adds the arrays, whose columns can only be told once all are there.
  absl::Status Finish();

 private:
  absl::StatusOr<std::string> Cell(std::string_view value, int line);
  absl::Status AddLabelStudioTask(int line, const JsonMembers& task);

  JsonText& json_;
  RowBuilder& rows_;
  std::vector<std::string> keys_;  // Of the last object. The columns hold while they stay the same.
  size_t text_ = 0;                // The text's position among them.
  std::vector<Record> arrays_;
  bool has_objects_ = false;
  std::string question_;  // The name of Label Studio's control that gives the labels.
};

bool IsLabelStudioTask(const JsonMembers& members);

}  // namespace noflip
