#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/serving/target.h"
#include "noflip/v1/dataset.pb.h"

namespace noflip {

// A model's labels, for recognising them when they come in another case or with other spaces. Where
// it takes an answer, that is a label or a tree of them.
class LabelNames {
 public:
  // Knows the labels of both lists. Where they spell one differently, the first's spelling stands.
  explicit LabelNames(std::span<const std::string> known, std::span<const std::string> more = {});
  // Also recognises the target's labels by the names that they had.
  explicit LabelNames(const Target& target, std::span<const std::string> more = {});

  bool Knows(const std::string& answer) const;
  const std::set<std::string>& known() const { return known_; }
  // Whether it cannot be given any more, for a label that was retired.
  bool Retires(const std::string& answer) const;
  // The same, or whether a retired slot is cut out of it.
  bool RetiresAnyOf(const std::string& answer) const;
  // With the known label for each that is a spelling or an earlier name of one, and without the
  // slots that were retired.
  std::string Spelling(const std::string& answer) const;
  // What an earlier release's answer counts as now. Empty if it is retired.
  std::string Today(const std::string& answer) const {
    return Retires(answer) ? "" : Spelling(answer);
  }

  // Respells the rows' answers, and warns if any changed. Of a label that is not known, the first
  // spelling stands, also in later calls.
  void Respell(std::span<v1::Row> rows, std::vector<std::string>& warnings);

  // `has no label "x"`, with the nearest or some of the known ones.
  std::string Lacks(const std::string& answer) const;
  // Warns if any rows have a label that is not known.
  void WarnOfUnknown(std::span<const v1::Row> rows, std::vector<std::string>& warnings) const;

 private:
  void Learn(std::span<const std::string> labels);
  std::string NameOf(const std::string& label) const;  // Empty if it was retired.

  std::set<std::string> known_;
  std::map<std::string, std::string> spellings_;  // By their folded form.
  std::map<std::string, std::string> renamed_;    // By the folded form of an earlier name.
};

// Refuses a tree for a classifier, and anything else for a parser.
absl::Status CheckAnswersSuit(bool parses, std::span<const v1::Row> rows);

}  // namespace noflip
