#pragma once

#include <span>
#include <string_view>

#include "core/tasks/parse/parser_state.h"
#include "core/tasks/task.h"

namespace noflip {

// The decoder's settings in a parser's config.json.
inline constexpr Setting kDecoderWidth = {"decoder_hidden_size", 256, 1, 1 << 16, "decoder width"};
inline constexpr Setting kDecoderHeads = {
    "decoder_attention_heads", 4, 1, 1 << 10, "decoder heads", true, &kDecoderWidth};
inline constexpr Setting kDecoderIntermediate = {"decoder_intermediate_size", 256, 1, 1 << 18,
                                                 "decoder's intermediate size"};

Layout DecoderLayout(const EncoderConfig& config, int64_t labels);

// The steps so far in the parse of one of a batch's texts.
struct Prefix {
  size_t text = 0;
  std::span<const DecoderInput> inputs;
};

// A parser's one transformer layer, over the encoder's states in `pass`, to which it refers.
class Decoder {
 public:
  explicit Decoder(const ForwardPass& pass);

  const ForwardPass& pass() const { return pass_; }

  enum class Steps { kAll, kLastOfEachPrefix };

  // Each has a row for each wanted step.
  struct Outputs {
    Variable open;   // A column for each row of the head.
    Variable close;  // One column.
    Variable point;  // A column for each token of the prefixes' texts, laid end to end.
  };

  // A step attends to the steps before it in its prefix, and to its own text.
  Outputs Run(std::span<const Prefix> prefixes, Steps wanted) const;

 private:
  Variable Linear(std::string_view name, const Variable& x) const;
  // Adds `change` to `x`, and normalises that.
  Variable AddAndNorm(std::string_view norm, const Variable& x, const Variable& change) const;
  Variable Embed(std::span<const Prefix> prefixes) const;

  const ForwardPass& pass_;
  const Parameters& parameters_ = pass_.parameters;
  Tape& tape_ = pass_.tape;
  const PackedBatch& texts_ = pass_.batch;
  // Each has a row for each token.
  Variable tokens_, keys_, values_, pointer_keys_;
};

}  // namespace noflip
