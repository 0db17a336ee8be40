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

// Turns the JSON values that stand for rows into calls of a RowBuilder. Both arguments must outlive
// it.
class JsonRowReader {
 public:
  JsonRowReader(JsonText& json, RowBuilder& rows) : json_(json), rows_(rows) {}

  // `row` is an object, a string that is an unlabelled text, or an array that is a line of a table.
  absl::Status Add(std::string_view row);
  absl::Status AddObject(int line, const JsonMembers& members);
  // Runs the checks that need all rows. Rows that were arrays are added only now, since their
  // columns are found from all of them together.
  absl::Status Finish();

 private:
  absl::StatusOr<std::string> Cell(std::string_view value, int line);
  absl::Status TakeKeys(int line, const JsonMembers& members);
  absl::Status NameAcceptedOption(JsonMembers& row);

  JsonText& json_;
  RowBuilder& rows_;
  std::vector<std::string> keys_;  // The keys of the last object, for which the columns were found.
  size_t text_ = 0;                // The position of the text among those keys.
  std::vector<TableRecord> arrays_;
  // This is unset before the first object, and an error until some object has all named columns.
  std::optional<absl::Status> columns_found_;
  LabelStudioTasks tasks_{json_, rows_.format()};
};

// Whether the member lists the texts of one intent, as in Watson Assistant's skills.
bool IsListOfExamples(const JsonMember& member);

}  // namespace noflip
