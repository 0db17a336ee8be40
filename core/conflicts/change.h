#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "noflip/v1/dataset.pb.h"

namespace noflip {

// Some texts whose answer had one of `sources` now get `label`.
struct Change {
  std::string label;
  std::set<std::string> sources;
  // The sources for which nothing but the name changes, as is always so for a classifier.
  std::set<std::string> plain_sources;

  // The outermost of its sources in `answer`, if there is one.
  std::optional<std::string> SourceIn(std::string_view answer) const;
  // Whether going from one answer to the other makes this change.
  bool Leads(std::string_view from, std::string_view to) const;
  // `answer` after the change, where that is certain: it has just one source, and a plain one.
  std::optional<std::string> Relabel(std::string_view answer) const;
};

using Changes = std::vector<Change>;

bool MayAffect(const Changes& changes, std::string_view answer);

// A training row for the selector. `change` is the change that it shows, and unset if it keeps its
// old label.
struct Sample {
  v1::Row row;
  std::optional<size_t> change;
};

// The finding that a row is stale, because a change of meaning applies to it.
struct Verdict {
  size_t change = 0;
  double confidence = 0;
  std::string suggestion;  // Its answer now. Empty until that is known.
};

// By text and stale answer, since a pin or feedback may give a text another answer than a row does.
using Verdicts = std::map<std::pair<std::string, std::string>, Verdict>;

inline Verdicts::key_type VerdictKey(const v1::Row& row) { return {row.text(), row.label()}; }

}  // namespace noflip
