#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "core/conflicts/centroid_similarity.h"
#include "core/store/rows.h"

namespace noflip {

// The new rows that the live model gets wrong: by the label that its answer lacks, and then by the
// label that it has in that one's place.
using BySource = std::map<std::string, RowPointers>;
using Disagreements = std::map<std::string, BySource>;

RowPointers AllOf(const BySource& rows);

// Each row counts once. Of the labels that a tree lacks, it goes under the outermost that is not
// `known` to the model, or else the outermost. If no label stands in its place, its source is the
// one around it. With any `affected` labels, only those are sources.
//
// Rows marked as not changed are left out. If any is marked as changed, so are the unmarked ones.
Disagreements GroupDisagreements(const Rows& rows, std::span<const Answer> answers,
                                 const std::set<std::string>& known,
                                 const std::set<std::string>& affected);

}  // namespace noflip
