#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "noflip/v1/dataset.pb.h"

namespace noflip {

// A model's labels, for recognising them when they come in another case or with other spaces.
class LabelNames {
 public:
  // Knows the labels of both lists. Where they spell one differently, the first's spelling stands.
  explicit LabelNames(std::span<const std::string> known, std::span<const std::string> more = {});

  bool Knows(const std::string& label) const { return known_.contains(label); }
  // The known label that `label` is a spelling of, or else `label` itself.
  std::string Spelling(const std::string& label) const;

  // Respells the rows' labels, and warns if any changed. Of a label that is not known, the first
  // spelling stands, also in later calls.
  void Respell(std::span<v1::Row> rows, std::vector<std::string>& warnings);

  // `has no label "x"`, with the nearest or some of the known ones.
  std::string Lacks(const std::string& label) const;
  // Warns if any rows have a label that is not known.
  void WarnOfUnknown(std::span<const v1::Row> rows, std::vector<std::string>& warnings) const;

 private:
  std::set<std::string> known_;
  std::map<std::string, std::string> spellings_;  // By their folded form.
};

}  // namespace noflip
