#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/conflicts/change.h"
#include "core/store/rows.h"
#include "core/train/train.h"
#include "noflip/v1/conflicts.pb.h"

// What a candidate starts from and trains on, under each strategy but mix.
namespace noflip {

bool UsesSelector(v1::ConflictStrategy strategy);

// What it does with the old rows, as the end of a sentence.
std::string_view DescribeStrategy(v1::ConflictStrategy strategy);

// Of a tree that a model suggested with less than even odds, only the outermost intent is taught.
Example ExampleOf(const v1::Row& row);

// Train rows, by how far their labels are trusted.
struct SortedRows {
  Rows fresh;
  Rows suspect;  // Old rows that a change may affect.
  Rows sound;
};

// New rows are repeated up to ten times, so that a few are not lost among many old ones.
std::vector<Example> ExamplesFor(v1::ConflictStrategy strategy, const SortedRows& rows,
                                 const Changes& changes, const Verdicts& verdicts);

// A candidate's head, by the row of old's that each of its rows starts as.
struct HeadPlan {
  std::vector<std::string> labels;
  std::vector<int64_t> rows;
  size_t second_head = 0;  // As in Guidance.
};

// `labels` are old's and then the added ones. A label that takes over from another starts as a
// copy of it, so that only the difference has to be learnt, and little else moves.
HeadPlan PlanHead(v1::ConflictStrategy strategy, const Network& old,
                  const std::vector<std::string>& labels, const Changes& changes);

}  // namespace noflip
