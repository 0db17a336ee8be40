#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/data/columns.h"
#include "core/data/other_label_columns.h"
#include "core/data/row_format.h"
#include "core/data/votes.h"

namespace noflip {

// Turns the records of any format into rows. It decides what is a label, which records are left out
// and which warnings are given, so that a format's reader needs to know only its own syntax.
// ParseRowFile creates one for each file.
class RowBuilder {
 public:
  // Returns a record's cell by its position, as valid UTF-8. It is called only for the cells that
  // are needed, so a malformed value in another column does no harm.
  using Cells = absl::FunctionRef<absl::StatusOr<std::string>(size_t column)>;

  // `format` must outlive the builder.
  explicit RowBuilder(const RowFormat& format) : format_(format) {}

  const RowFormat& format() const { return format_; }

  // Sets the columns of the records that follow. Without names, messages use the columns' numbers.
  void SetColumns(const Columns& columns, std::vector<std::string> names);

  absl::Status Add(int line, Cells cells);
  // Adds a row from a format that has no columns.
  absl::Status Add(int line, std::string_view text, std::string_view label);

  // Records that a line gives no row. `noun`, such as "title row", names it in the summary.
  void LeaveOut(const std::string& noun, int line) { left_out_[noun].push_back(line); }
  void Warn(std::string warning) { result_.warnings.push_back(std::move(warning)); }

  // Returns at least one row, or an error. The caller fills in the summary's file and format. This
  // must be the last call.
  absl::StatusOr<FileRows> Finish();

 private:
  // Tracks which columns have supplied the texts, or the labels, since JSON's keys may vary by row.
  struct Sources {
    std::string_view role;
    std::optional<size_t> last;  // A position in names_.
    std::string first;
    std::set<std::string> taken;
    std::set<std::string> passed_over;
  };

  absl::Status CheckSameColumn(Sources& sources, size_t column, int line) const;

  std::string ColumnName(size_t column) const;
  absl::StatusOr<std::string> ReasonToLeaveOut(Cells cells, const FileRow& row);
  absl::StatusOr<std::string> LabelAt(Cells cells, size_t column, int line) const;
  absl::Status ReadLabel(Cells cells, FileRow& row);
  absl::Status ReadEntities(Cells cells, size_t column, FileRow& row);
  void ReadChanged(const std::string& cell, FileRow& row);
  void ApplyVotes(const std::vector<Vote>& votes);
  absl::Status RequireLabels() const;
  void SetSummary();

  const RowFormat& format_;
  Columns columns_ = {.text = 0, .label = 1};
  std::vector<std::string> names_ = {"", ""};
  FileRows result_;
  size_t bytes_ = 0;
  std::map<std::string, std::vector<int>> left_out_;
  std::map<int, std::string> missing_values_;  // By line.
  Rejections rejections_;
  OtherLabelColumns other_labels_;

  Sources texts_ = {.role = "text"};
  Sources labels_ = {.role = "label"};

  bool answer_is_other_ = false;   // The column "answer" is not Prodigy's.
  bool changed_is_other_ = false;  // The column "changed" holds more than yes and no.
};

}  // namespace noflip
