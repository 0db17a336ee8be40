#pragma once

#include <string>
#include <utility>
#include <vector>

namespace noflip::client {

// Aligned columns for a person. Cells are made printable. A column with no content is left out.
class Table {
 public:
  enum Align { kLeft, kRight };
  struct Column {
    std::string title;
    Align align = kLeft;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // One cell for each column.
  void Add(std::vector<std::string> cells);

  // Empty if there are no rows.
  std::string Render() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

// A line for each name whose value is not empty.
std::string Fields(const std::vector<std::pair<std::string, std::string>>& fields);

}  // namespace noflip::client
