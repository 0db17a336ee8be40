#pragma once

#include <span>
#include <vector>

#include "core/flips/answer_table.h"
#include "noflip/v1/evaluation.pb.h"

namespace noflip {

// One blend of `table` against its old.
v1::Point CountFlips(const AnswerTable& table, int column, double min_score);
// Each of its blends.
std::vector<v1::Point> CountAllFlips(const AnswerTable& table, double min_score);

// One blend in detail: the figures, labels, pairs and rows of an Evaluation. `rows` are the
// table's.
v1::Evaluation DetailFlips(const AnswerTable& table, int column, double min_score,
                           std::span<const v1::Row> rows);

}  // namespace noflip
