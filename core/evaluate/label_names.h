#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "core/data/row_format.h"
#include "core/predict/servable.h"

namespace noflip {

// Recognises a model's labels when they come in another case, with other spaces or under an earlier
// name. An `answer` is a label, or a tree of labels.
class LabelNames {
 public:
  // Knows the labels of both lists. Where they spell one differently, the first's spelling stands.
  explicit LabelNames(std::span<const std::string> known, std::span<const std::string> more = {});
  // Also recognises the target's labels by the names that they had. If the model has a fallback
  // label, that is the name of every retired one.
  explicit LabelNames(const Servable& target, std::span<const std::string> more = {});

  bool Knows(const std::string& answer) const;
  const std::set<std::string>& known() const { return known_; }
  // Whether the model can no longer give this answer, because a label in it was retired.
  bool Retires(const std::string& answer) const;
  // Whether any label in it was retired, even a slot that can be cut out.
  bool RetiresAnyOf(const std::string& answer) const;
  // Returns the answer with each label under its current name, and with retired slots cut out.
  std::string Spelling(const std::string& answer) const;
  // What an earlier release's answer counts as now. Empty if it is retired.
  std::string CurrentName(const std::string& answer) const {
    return Retires(answer) ? "" : Spelling(answer);
  }

  // Respells the rows' answers, and warns if any changed. An unknown label keeps the first spelling
  // that was seen, in later calls too.
  void Respell(std::span<v1::Row> rows, Warnings& warnings);

  // Returns `has no label "x"`, followed by the nearest known label or a few of them.
  std::string DescribeMissing(const std::string& answer) const;
  // Warns if any rows have a label that is not known.
  void WarnOfUnknown(std::span<const v1::Row> rows, Warnings& warnings) const;

 private:
  void Learn(std::span<const std::string> labels);
  std::string NameOf(const std::string& label) const;  // Empty if it was retired.

  std::set<std::string> known_;
  std::map<std::string, std::string> spellings_;  // By their folded form.
  std::map<std::string, std::string> renamed_;    // By the folded form of an earlier name.
};

}  // namespace noflip
