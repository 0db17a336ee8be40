#pragma once

#include <span>
#include <vector>

#include "core/model/derivation.h"
#include "core/model/encoder.h"

namespace noflip {

// The moves so far on one of a decoder's texts.
struct Path {
  size_t text = 0;
  std::span<const Cue> cues;
};

// A parser's one transformer layer, over the states of some texts. Refers to its arguments.
class Decoder {
 public:
  // Runs the encoder.
  Decoder(const Parameters& parameters, std::span<const Encoding* const> texts, Tape& tape);

  enum class Cues { kAll, kLastOfEachPath };

  // Each has a row for each cue that is wanted.
  struct Logits {
    Value open;   // A column for each row of the head.
    Value close;  // One column.
    Value point;  // A column for each token of the paths' texts, laid end to end.
  };

  // A cue sees those before it on its path, and its own text.
  Logits Run(std::span<const Path> paths, Cues wanted) const;

 private:
  Value Linear(std::string_view name, const Value& x) const;
  // Adds `change` to `x`, and normalises that.
  Value Join(std::string_view norm, const Value& x, const Value& change) const;
  Value Embed(std::span<const Path> paths) const;

  const Parameters& parameters_;
  Tape& tape_;
  const PackedTexts texts_;
  // Each has a row for each token.
  Value tokens_, keys_, values_, pointer_keys_;
};

}  // namespace noflip
