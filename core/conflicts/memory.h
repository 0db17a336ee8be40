#pragma once

#include <map>
#include <string>

#include "core/store/rows.h"

namespace noflip {

// What a model's rows say already, for reading the rows that an update is given.
class RowMemory {
 public:
  // The first row with a text stands: add the stored rows, and then those judged stale elsewhere.
  void Add(const Rows& rows);

  // Prepares `given` for merging. A row that only repeats a stale label becomes the row that
  // replaced it, unless it is marked or a person has checked it. Returns how many did.
  int Recall(Rows& given) const;

  // Whether a recalled row tells something that the model has not been told.
  bool IsNews(const v1::Row& row) const;

 private:
  std::map<std::string, v1::Row> rows_;  // By text.
};

}  // namespace noflip
