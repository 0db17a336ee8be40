#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/conflicts/change.h"
#include "core/store/rows.h"
#include "core/train/train.h"
#include "noflip/v1/conflicts.pb.h"

// What a candidate starts from and trains on, under each strategy but mix.
namespace noflip {

bool UsesSelector(v1::ConflictStrategy strategy);

// Says what the strategy did with the old rows, as the end of a sentence.
std::string_view DescribeStrategy(v1::ConflictStrategy strategy);

// Returns the example for a row. If a model suggested the row's tree with under even odds, only its
// outermost intent is trained on.
Example ExampleOf(const v1::Row& row);

// Train rows, by how far their labels are trusted.
struct RowsByTrust {
  Rows new_rows;
  Rows suspect;  // Old rows that a change may affect.
  Rows unaffected;
};

// New rows are repeated up to ten times, so that a few are not lost among many old ones.
std::vector<Example> ExamplesFor(v1::ConflictStrategy strategy, const RowsByTrust& rows,
                                 const Changes& changes, const Verdicts& verdicts);

// A candidate's head, by the row of old's that each of its rows starts as.
struct HeadPlan {
  std::vector<std::string> labels;
  std::vector<int64_t> rows;
  size_t second_head = 0;  // As in AuxiliaryInputs.
};

// `labels` are old's and then the added ones. A label that takes over from another starts as a
// copy of it, so that only the difference has to be learnt, and little else moves.
HeadPlan PlanHead(v1::ConflictStrategy strategy, const LoadedCheckpoint& old,
                  const std::vector<std::string>& labels, const Changes& changes);

}  // namespace noflip
