#pragma once

#include <span>
#include <vector>

#include "core/flips/answer_table.h"
#include "noflip/v1/evaluation.pb.h"

namespace noflip {

// An Evaluation cuts the text of each row that it lists to this length.
inline constexpr size_t kMaxListedTextBytes = 1000;

// Counts the right answers and the flips of one blend against old.
v1::Point CountFlips(const AnswerTable& table, int column, double min_score);
// Does the same for every blend in the table.
std::vector<v1::Point> CountAllFlips(const AnswerTable& table, double min_score);

// As CountFlips, and adds the figures by label, the commonest confusions and the flipped rows
// themselves. `rows` are the rows of `table`.
v1::Evaluation CountFlipsInDetail(const AnswerTable& table, int column, double min_score,
                                  std::span<const v1::Row> rows);

}  // namespace noflip
