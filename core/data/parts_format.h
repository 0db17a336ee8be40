#pragma once

#include "core/data/answer.h"

namespace noflip {

// A format whose answers are sets of parts. An answer is a JSON object with one key, which names
// the format, so that an empty answer has a format too.
class PartsFormat : public AnswerFormat {
 public:
  // Sorted, and empty for an answer that is malformed or in another format.
  virtual Parts PartsOf(std::string_view answer) const = 0;
  // Sorts the parts, and drops repeats.
  std::string Write(Parts parts) const;

  // Whether leaving a part out can be a right answer of its own, which can then flip. It is so for
  // a label, but not for an entity, since nearly every span of a text is rightly no entity.
  virtual bool CountsAbsence() const = 0;

  // The part of an answer for the text `to` that corresponds to `part` of one for `from`.
  virtual std::optional<Part> Carry(const Part& part, std::string_view from,
                                    std::string_view to) const = 0;

  const PartsFormat* parts() const final { return this; }
  bool Recognises(std::string_view answer) const final;
  std::optional<std::string> Adopt(std::string_view answer) const override;
  std::vector<std::string> Labels(std::string_view answer) const final;
  std::string_view MainLabel(std::string_view /*answer*/) const final { return ""; }
  std::optional<std::string> MapLabels(std::string_view answer, LabelMapping map) const final;

  // The answer whose parts are in `list`, a JSON array.
  std::string Around(std::string_view list) const;
  const std::string& key() const { return key_; }

 protected:
  explicit PartsFormat(std::string key) : key_(std::move(key)) {}

  // The part as an item of that array.
  virtual std::string WritePart(const Part& part) const = 0;

 private:
  const std::string key_;
};

// {"labels":["billing","refund"]}
const PartsFormat& LabelSetFormat();
// {"entities":[[0,5,"PER"],[15,20,"LOC"]]}
const PartsFormat& EntityFormat();

// Whether two entities share a character. Labels never do.
inline bool Overlap(const Part& a, const Part& b) { return a.begin < b.end && b.begin < a.end; }

// The parts of `all` that `others` lacks. Both must be sorted.
Parts Without(const Parts& all, const Parts& others);

}  // namespace noflip
