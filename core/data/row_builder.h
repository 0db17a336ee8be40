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
#include "core/data/rival_columns.h"
#include "core/data/row_format.h"
#include "core/data/votes.h"

namespace noflip {

// Turns the records of any format into rows. What is a label, what is left out and what is said
// about that is decided here, so a format's reader knows only its own syntax.
class RowBuilder {
 public:
  // Gives a record's cell by its position, as valid UTF-8. Only cells that are needed are asked
  // for.
  using Cells = absl::FunctionRef<absl::StatusOr<std::string>(size_t column)>;

  // `format` must outlive the builder.
  explicit RowBuilder(const RowFormat& format) : format_(format) {}

  const RowFormat& format() const { return format_; }

  // These hold for the records that follow. Without names, columns go by their numbers.
  void SetColumns(const Columns& columns, std::vector<std::string> names);

  absl::Status Add(int line, Cells cells);
  // For a format that has no columns.
  absl::Status Add(int line, std::string_view text, std::string_view label);

  // Counts a line that gives no row under a noun, such as "title row".
  void LeaveOut(const std::string& noun, int line) { left_out_[noun].push_back(line); }
  void Warn(std::string warning) { result_.warnings.push_back(std::move(warning)); }

  // At least one row, with all of the summary but the file and its format. Call it once.
  absl::StatusOr<FileRows> Finish();

 private:
  // The names of the columns that have given the texts, or the labels.
  struct Sources {
    std::string_view role;
    std::optional<size_t> last;  // Among the present names.
    std::string first;
    std::set<std::string> taken;
    std::set<std::string> passed_over;
  };

  absl::Status NoteSource(Sources& sources, size_t column, int line) const;

  std::string ColumnName(size_t column) const;
  absl::StatusOr<std::string> ReasonToLeaveOut(Cells cells, const FileRow& row);
  absl::StatusOr<std::string> LabelAt(Cells cells, size_t column, int line) const;
  absl::Status ReadLabel(Cells cells, FileRow& row);
  void ReadChanged(const std::string& cell, FileRow& row);
  void KeepThoseThatStand(const std::vector<Vote>& votes);
  absl::Status RequireLabels() const;
  void Summarise();

  const RowFormat& format_;
  Columns columns_ = {.text = 0, .label = 1};
  std::vector<std::string> names_ = {"", ""};
  FileRows result_;
  size_t bytes_ = 0;
  std::map<std::string, std::vector<int>> left_out_;
  std::map<int, std::string> missing_values_;  // By line.
  Rejections rejections_;
  RivalColumns rivals_;

  Sources texts_ = {.role = "text"};
  Sources labels_ = {.role = "label"};

  bool answer_is_other_ = false;   // The column "answer" is not Prodigy's.
  bool changed_is_other_ = false;  // The column "changed" holds more than yes and no.
};

}  // namespace noflip
