#pragma once

#include <vector>

#include "core/flips/answer_table.h"
#include "noflip/v1/evaluation.pb.h"

// What a flip is, for answers with or without parts, and the figures of parts.
namespace noflip {

// One row's answer in one column of a table.
struct TableCell {
  const AnswerTable& table;
  int column = 0;
  int row = 0;
};

// The parts that `before` has right and `after` has not. Those are true parts that it loses and, if
// the format counts absence, false ones that it gains. Both cells are for the same text and truth.
Parts BrokenParts(TableCell before, TableCell after, double min_score);

// Whether `after` breaks anything that `before` has right: the whole answer, or any part.
bool Breaks(TableCell before, TableCell after, double min_score);

inline bool IsNegativeFlip(const AnswerTable& table, int column, int row, double min_score) {
  return Breaks({table, AnswerTable::kOld, row}, {table, column, row}, min_score);
}
inline bool IsPositiveFlip(const AnswerTable& table, int column, int row, double min_score) {
  return Breaks({table, column, row}, {table, AnswerTable::kOld, row}, min_score);
}

// Whether the answer is right about `label`, which the row has. An answer without parts must be
// right as a whole.
bool FindsLabel(TableCell cell, const std::string& label, double min_score);

inline bool HasParts(const AnswerTable& table) {
  return table.rows() > 0 && table.parts_format(0) != nullptr;
}

// The rest are for a table that HasParts.

v1::PartFlips CountPartFlips(const AnswerTable& table, int column, double min_score);

// Sets the evaluation's `labels` and its macro-F1s.
void AddPartLabels(const AnswerTable& table, int column, double min_score, v1::Evaluation& result);

// A pair of a label and an answer for each of the cell's parts that is missing or false. With
// `only_new`, those that old got wrong in the same way are left out.
std::vector<v1::FlipPair> PartMistakes(TableCell cell, bool only_new, double min_score);

}  // namespace noflip
