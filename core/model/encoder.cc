#include "core/model/encoder.h"

#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/weights/layout.h"

namespace noflip {
namespace {

Value Embed(const Parameters& p, const PackedTexts& texts, Tape& tape) {
  Value x = p.look_up(tape, kWordTable, texts.words);
  if (p.config.token_types > 0) x = tape.Add(x, p.look_up(tape, kTypeTable, texts.types));
  x = tape.Add(x, p.look_up(tape, kPositionTable, texts.positions));
  return tape.Drop(p.Norm(tape, "embeddings.norm", x), p.config.hidden_dropout);
}

// Every token of `x` is attended to, but only the `wanted` ones are carried on.
Value RunLayer(const Parameters& p, int layer, const PackedTexts& texts, Tokens wanted,
               const Value& x, Tape& tape) {
  const Config& config = p.config;
  const std::string prefix = absl::StrCat("layer.", layer, ".");
  AttentionPlan plan = {texts.starts, texts.starts, config.heads, {config.attention_dropout}};
  Value y = x;
  if (wanted == Tokens::kFirstOfEachText) {
    y = tape.Gather(x, {texts.starts.begin(), texts.starts.end() - 1});
    std::iota(plan.query_starts.begin(), plan.query_starts.end(), 0);
  }
  const Value queries = p.Linear(tape, prefix + "query", y);
  const Value keys = p.Linear(tape, prefix + "key", x);
  const Value values = p.Linear(tape, prefix + "value", x);
  Value change = tape.Attend(queries, keys, values, std::move(plan));
  change = p.Linear(tape, prefix + "attention_out", change);
  if (config.family != Family::kDistilBert) change = tape.Drop(change, config.hidden_dropout);
  y = p.Norm(tape, prefix + "attention_norm", tape.Add(y, change));

  change = p.LinearThenActivate(tape, prefix + "up", y, config.activation);
  change = tape.Drop(p.Linear(tape, prefix + "down", change), config.hidden_dropout);
  return p.Norm(tape, prefix + "out_norm", tape.Add(y, change));
}

}  // namespace

Value Parameters::Linear(Tape& tape, std::string_view name, const Value& x) const {
  const Value y = tape.Linear(x, tensors.at(absl::StrCat(name, ".weight")),
                              tensors.at(absl::StrCat(name, ".bias")));
  const auto scale = scales.find(name);
  return scale == scales.end() ? y : tape.Scale(y, scale->second);
}

Value Parameters::LinearThenActivate(Tape& tape, std::string_view name, const Value& x,
                                     Activation activation) const {
  if (scales.contains(name)) return tape.Activate(Linear(tape, name, x), activation);
  return tape.LinearThenActivate(x, tensors.at(absl::StrCat(name, ".weight")),
                                 tensors.at(absl::StrCat(name, ".bias")), activation);
}

Value Parameters::Norm(Tape& tape, std::string_view name, const Value& x) const {
  return tape.Norm(x, tensors.at(absl::StrCat(name, ".weight")),
                   tensors.at(absl::StrCat(name, ".bias")), config.norm_epsilon);
}

Value RunEncoder(const Parameters& parameters, const PackedTexts& texts, Tokens wanted,
                 Tape& tape) {
  Value x = Embed(parameters, texts, tape);
  for (int layer = 0; layer < parameters.config.layers; ++layer) {
    const bool last = layer + 1 == parameters.config.layers;
    x = RunLayer(parameters, layer, texts, last ? wanted : Tokens::kAll, x, tape);
  }
  return x;
}

Value MeanStates(const Parameters& parameters, const PackedTexts& texts, Tape& tape) {
  const Value states = RunEncoder(parameters, texts, Tokens::kAll, tape);
  AttentionPlan plan = {texts.starts, texts.starts};
  std::iota(plan.query_starts.begin(), plan.query_starts.end(), 0);
  // A query of zeros attends to every token alike.
  const Value zeros = {tape.kernels().Zeros(texts.texts(), parameters.config.hidden)};
  return tape.Attend(zeros, {states.matrix}, states, std::move(plan));
}

}  // namespace noflip
