#pragma once

#include <string_view>

#include "core/evaluate/lineage.h"

// Which rows are trained on, and which choose alpha. A text is on one side, once. Rows are sorted
// by text, so the order in which they were given changes no checkpoint.
namespace noflip {

struct Splits {
  Rows train;
  Rows dev;
};

struct RowsToMerge {
  Splits had;
  Splits given;
  bool replace = false;  // The given train rows are the whole set; so are the dev rows, if any.
  Texts pinned;
  Texts trained;  // By the weights that go on, whether or not `had` still lists them.
  // Without given dev rows, a fifth of the new texts go to dev. False for rows already trained on.
  bool hold_out = true;
  TextKey key = [](std::string_view text) { return StableHash(text); };
};

struct RowCounts {
  int added = 0;        // Train rows with a new text.
  int relabelled = 0;   // Texts that had another label.
  int trained_dev = 0;  // Texts that were meant for dev, and left it for being trained on.
};

struct MergedRows : RowCounts {
  Splits splits;
  Warnings warnings;
};

// The newer label of a text wins. A text stays on the side where it first was, except that one
// which is pinned leaves dev; a new text that is given on both sides is trained on. Texts with one
// key end on one side, by the same rules.
MergedRows MergeRows(const RowsToMerge& rows);

}  // namespace noflip
