#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/flips/answer_table.h"
#include "noflip/v1/conflicts.pb.h"

// Measures how well the blend at each alpha keeps an update's changes of meaning, which are the
// cases where new rows deliberately label texts differently from old ones.
//
// Dev rows fall into three parts: those whose label changed, unchanged rows with a label that a
// change affects, and the trivially unchanged rest.
namespace noflip {

// Fills in the curve of each part in `conflicts`, and the curve of all rows as judged by the labels
// that people gave, without suggested ones. `rows` are the rows of `dev`.
void CountFlipsByPart(const AnswerTable& dev, std::span<const v1::Row> rows, double min_score,
                      v1::Conflicts& conflicts);

// Returns, for each step of the grid, the mean accuracy of the parts that have rows.
std::vector<double> MeanAccuracyOfParts(const v1::Conflicts& conflicts);

// Returns the last step of the grid up to which every change is kept, less one step as a margin,
// because a blend loses a change abruptly.
int LastStepKeepingChanges(const v1::Conflicts& conflicts);

// Returns the changes that have lost a fifth or more of their right answers at `alpha`.
std::vector<v1::Change> UndoneChanges(const v1::Conflicts& conflicts, Alpha alpha);

// Returns a phrase such as `the change from "a" to "b"`.
std::string DescribeChange(const v1::Change& change);

// Returns a sentence such as `alpha 0.5 undoes the change from "a" to "b": ...`, with counts.
std::string DescribeUndoneChange(const v1::Change& change, Alpha alpha);

// The changes that keep an update from being released until a person confirms them.
std::vector<v1::Change> UnconfirmedChanges(const v1::Update& update);

// Names them, says what they cost if they are mistakes, and gives the two ways on.
absl::Status RefuseUnconfirmed(const v1::Update& update, std::span<const v1::Change> changes);
// The same as a gate's reason, in words that suit both the API and the CLI.
std::string DescribeUnconfirmedChanges(const v1::Update& update,
                                       std::span<const v1::Change> changes);

}  // namespace noflip
