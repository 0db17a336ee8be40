#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/flips/answer_table.h"
#include "noflip/v1/conflicts.pb.h"

// An update's changes of meaning along alpha.
namespace noflip {

// Sets the points of each part of the dev `rows`, which are the table's, and those of all of them
// by the labels that people gave.
void CountParts(const AnswerTable& dev, std::span<const v1::Row> rows, double min_score,
                v1::Conflicts& conflicts);

// At each point, the mean accuracy of the parts that have rows.
std::vector<double> MeanOfParts(const v1::Conflicts& conflicts);

// The last point up to which every change is kept, with one more point in hand: a blend loses a
// change abruptly. To be kept is to get 97% as many of its rows right as alpha 0 does.
int LastKeeping(const v1::Conflicts& conflicts);

// Those that have lost a fifth or more of their right answers at `alpha`.
std::vector<v1::Change> UndoneChanges(const v1::Conflicts& conflicts, Alpha alpha);

// `the change from "a" to "b"`.
std::string NameChange(const v1::Change& change);

// `alpha 0.5 undoes the change from "a" to "b": ...`, with its counts.
std::string SayUndone(const v1::Change& change, Alpha alpha);

// The changes that keep an update from being released until a person confirms them.
std::vector<v1::Change> UnconfirmedChanges(const v1::Update& update);

// Names them, says what they cost if they are mistakes, and gives the two ways on.
absl::Status RefuseUnconfirmed(const v1::Update& update, std::span<const v1::Change> changes);
// The same as a gate's reason, in words that suit both the API and the CLI.
std::string SayUnconfirmed(const v1::Update& update, std::span<const v1::Change> changes);

}  // namespace noflip
