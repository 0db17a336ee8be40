#pragma once

#include <map>
#include <string>

#include "core/store/rows.h"

namespace noflip {

// The rows that a model already has, by text. They decide what the rows given to an update mean.
class KnownRows {
 public:
  // If several rows have one text, the first is kept.
  void Add(const Rows& rows);

  // Prepares `given` for merging, and returns how many rows it restored. A row that only repeats a
  // label that a person has since replaced is restored to the replacement, unless it is marked. A
  // label that a model suggested gives way to any given label.
  int Recall(Rows& given) const;

  // Whether its text is known, with that label.
  bool HasLabel(const v1::Row& row) const;

  // Whether a recalled row tells something that the model has not been told.
  bool IsNews(const v1::Row& row) const;

 private:
  std::map<std::string, v1::Row> rows_;  // By text.
};

}  // namespace noflip
