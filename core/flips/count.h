#pragma once

#include <span>

#include "core/flips/answer_table.h"
#include "noflip/v1/evaluation.pb.h"

namespace noflip {

// One blend of `table` against its old.
v1::Point CountFlips(const AnswerTable& table, int column, double min_score);

// The same in detail: the figures, labels, pairs and rows of an Evaluation. `rows` are the table's.
v1::Evaluation DetailFlips(const AnswerTable& table, int column, double min_score,
                           std::span<const v1::Row> rows);

}  // namespace noflip
