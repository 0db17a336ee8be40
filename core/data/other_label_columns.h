#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace noflip {

// Detects that a file's labels are probably not in the column with the usual name. That is so if
// the usual column is empty while another is filled, or if it holds numbers and another has a name
// for each number. RowBuilder owns it, and adds the cells of the other columns.
class OtherLabelColumns {
 public:
  // True once the usual column has held a label that is not a number, which settles the question.
  bool settled() const { return settled_; }

  void Add(int line, const std::string& label, const std::string& column, const std::string& cell);
  absl::Status Check(std::string_view label_column) const;

 private:
  struct Column {
    int line = 0;                              // The first line with a value.
    std::map<std::string, std::string> names;  // The column's value for each numeric label.
    bool names_numbers = true;
  };

  std::map<std::string, Column> columns_;
  bool settled_ = false;
  bool labelled_ = false;
};

}  // namespace noflip
