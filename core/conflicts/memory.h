#pragma once

#include <map>
#include <string>

#include "core/store/rows.h"

namespace noflip {

// What a model's rows say already, for reading the rows that an update is given.
class RowMemory {
 public:
  // The first row with a text stands.
  void Add(const Rows& rows);

  // Prepares `given` for merging. A row that only repeats a label that a person has replaced
  // becomes the row that replaced it, unless it is marked or checked; it returns how many did. A
  // label that a model suggested gives way to any that is given.
  int Recall(Rows& given) const;

  // Whether its text is known, with that label.
  bool HasLabel(const v1::Row& row) const;

  // Whether a recalled row tells something that the model has not been told.
  bool IsNews(const v1::Row& row) const;

 private:
  std::map<std::string, v1::Row> rows_;  // By text.
};

}  // namespace noflip
