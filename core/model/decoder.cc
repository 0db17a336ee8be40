#include "core/model/decoder.h"

#include "absl/strings/str_cat.h"

namespace noflip {
namespace {

// Adds to each row of `x` that row of `table` which `rows` names for it, if any.
Value AddRows(const Value& x, const Value& table, std::span<const int64_t> rows, Tape& tape) {
  std::vector<int64_t> from;
  std::vector<int64_t> to;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] == Cue::kNone) continue;
    from.push_back(rows[i]);
    to.push_back(i);
  }
  if (from.empty()) return x;
  return tape.Add(x,
                  tape.Scatter(tape.Gather(table, std::move(from)), std::move(to), x.matrix.rows));
}

void AppendRange(std::vector<int64_t>& rows, int64_t first, int64_t end) {
  while (first < end) rows.push_back(first++);
}

}  // namespace

Decoder::Decoder(const Parameters& parameters, std::span<const Encoding* const> texts, Tape& tape)
    : parameters_(parameters), tape_(tape), texts_(Pack(parameters.config, texts)) {
  const Value states =
      tape.Drop(RunEncoder(parameters, texts_, Tokens::kAll, tape), parameters.config.head_dropout);
  tokens_ = Linear("token", states);
  keys_ = Linear("text_key", states);
  values_ = Linear("text_value", states);
  pointer_keys_ = Linear("pointer_key", states);
}

Value Decoder::Linear(std::string_view name, const Value& x) const {
  return parameters_.Linear(tape_, absl::StrCat("decoder.", name), x);
}

Value Decoder::Join(std::string_view norm, const Value& x, const Value& change) const {
  return parameters_.Norm(tape_, absl::StrCat("decoder.", norm),
                          tape_.Add(x, tape_.Drop(change, parameters_.config.head_dropout)));
}

Value Decoder::Embed(std::span<const Path> paths) const {
  std::vector<int64_t> moves, positions, labels, insides, tokens;
  for (const Path& path : paths) {
    AppendRange(positions, 0, std::ssize(path.cues));
    for (const Cue& cue : path.cues) {
      moves.push_back(cue.last);
      labels.push_back(cue.label);
      insides.push_back(cue.inside);
      tokens.push_back(cue.token == Cue::kNone ? cue.token : texts_.starts[path.text] + cue.token);
    }
  }
  const auto& lists = parameters_.tensors;
  Value x = tape_.Gather(lists.at("decoder.move"), std::move(moves));
  x = tape_.Add(x, tape_.Gather(lists.at("decoder.position"), std::move(positions)));
  x = AddRows(x, lists.at("decoder.label"), labels, tape_);
  x = AddRows(x, lists.at("decoder.inside"), insides, tape_);
  return parameters_.Norm(tape_, "decoder.in_norm", AddRows(x, tokens_, tokens, tape_));
}

Decoder::Logits Decoder::Run(std::span<const Path> paths, Cues wanted) const {
  const Config& config = parameters_.config;
  // Each wanted cue attends to a copy of its path up to itself, which hides what comes later.
  AttentionPlan on_path = {{0}, {0}, config.decoder_heads};
  AttentionPlan on_text = on_path;
  std::vector<int64_t> asking, earlier, tokens;
  for (int64_t first = 0; const Path& path : paths) {
    const int64_t end = first + std::ssize(path.cues);
    for (int64_t cue = wanted == Cues::kAll ? first : end - 1; cue < end; ++cue) {
      asking.push_back(cue);
      AppendRange(earlier, first, cue + 1);
      on_path.query_starts.push_back(std::ssize(asking));
      on_path.key_starts.push_back(std::ssize(earlier));
    }
    AppendRange(tokens, texts_.starts[path.text], texts_.starts[path.text + 1]);
    on_text.query_starts.push_back(std::ssize(asking));
    on_text.key_starts.push_back(std::ssize(tokens));
    first = end;
  }

  // One operation a statement: the order in which they are taped decides the gradients' bits.
  const Value cues = Embed(paths);
  Value x = tape_.Gather(cues, std::move(asking));
  Value keys = tape_.Gather(Linear("key", cues), earlier);
  Value values = tape_.Gather(Linear("value", cues), earlier);
  Value change = tape_.Attend(Linear("query", x), keys, values, std::move(on_path));
  x = Join("attention_norm", x, Linear("attention_out", change));

  keys = tape_.Gather(keys_, tokens);
  values = tape_.Gather(values_, tokens);
  change = tape_.Attend(Linear("text_query", x), keys, values, std::move(on_text));
  x = Join("text_norm", x, Linear("text_out", change));
  x = Join("out_norm", x, Linear("down", tape_.Activate(Linear("up", x), Activation::kGelu)));

  keys = tape_.Gather(pointer_keys_, tokens);
  const Value no_bias = {tape_.kernels().Zeros(std::ssize(tokens), 1)};
  return {parameters_.Linear(tape_, "head.out", x), Linear("close", x),
          tape_.Linear(Linear("pointer_query", x), keys, no_bias)};
}

}  // namespace noflip
