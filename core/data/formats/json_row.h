#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/data/formats/label_studio.h"
#include "core/data/json_text.h"
#include "core/data/row_builder.h"
#include "core/data/table_record.h"

namespace noflip {

// Reads the values of a JSON text that are rows. Both arguments must outlive it.
class JsonRowReader {
 public:
  JsonRowReader(JsonText& json, RowBuilder& rows) : json_(json), rows_(rows) {}

  // An object, a string for a text alone, or an array, which is a line of a table.
  absl::Status Add(std::string_view row);
  absl::Status AddObject(int line, const JsonMembers& members);
  // Makes the checks that need all rows, and adds the arrays, whose columns can only be told then.
  absl::Status Finish();

 private:
  absl::StatusOr<std::string> Cell(std::string_view value, int line);
  absl::Status TakeKeys(int line, const JsonMembers& members);
  absl::Status NameAcceptedOption(JsonMembers& row);

  JsonText& json_;
  RowBuilder& rows_;
  std::vector<std::string> keys_;  // Of the last object. The columns hold while they stay the same.
  size_t text_ = 0;                // The text's position among them.
  std::vector<TableRecord> arrays_;
  // Unset before the first object, and an error until one has all the columns that were named.
  std::optional<absl::Status> columns_found_;
  LabelStudioTasks tasks_{json_, rows_.format()};
};

// Whether the member lists the texts of one intent, as in Watson Assistant's skills.
bool IsListOfExamples(const JsonMember& member);

}  // namespace noflip
