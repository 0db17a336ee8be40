#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/store/rows.h"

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
};

struct MergedRows {
  Splits splits;
  int added = 0;       // Train rows with a new text.
  int relabelled = 0;  // Texts that had another label.
  std::vector<std::string> warnings;
};

// The newer label of a text wins. A text stays on the side where it first was, except that one
// which is pinned leaves dev; a new text that is given on both sides is trained on.
MergedRows MergeRows(const RowsToMerge& rows);

// Warns if any of `rows` has one of the `trained` texts.
void WarnOfTrainedRows(std::span<const v1::Row> rows, const Texts& trained,
                       std::vector<std::string>& warnings);

}  // namespace noflip
