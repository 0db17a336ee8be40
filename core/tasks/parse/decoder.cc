#include "core/tasks/parse/decoder.h"

#include "absl/strings/str_cat.h"

namespace noflip {
namespace {

// Adds to each row of `x` that row of `table` which `rows` names for it, if any.
Variable AddRows(const Variable& x, const Variable& table, std::span<const int64_t> rows,
                 Tape& tape) {
  std::vector<int64_t> from;
  std::vector<int64_t> to;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] == DecoderInput::kNone) continue;
    from.push_back(rows[i]);
    to.push_back(i);
  }
  if (from.empty()) return x;
  return tape.Add(x,
                  tape.Scatter(tape.Gather(table, std::move(from)), std::move(to), x.value.rows));
}

void AppendRange(std::vector<int64_t>& rows, int64_t first, int64_t end) {
  while (first < end) rows.push_back(first++);
}

}  // namespace

Layout DecoderLayout(const EncoderConfig& config, int64_t labels) {
  const int64_t width = config.Int(kDecoderWidth);
  const int64_t intermediate = config.Int(kDecoderIntermediate);
  Layout layout;
  const auto table = [&](const std::string& name, int64_t rows, bool by_label) {
    layout.push_back({.name = "decoder." + name,
                      .file_name = "decoder." + name + ".weight",
                      .shape = {rows, width},
                      .kind = TensorSpec::Kind::kSmallEmbedding,
                      .by_label = by_label});
  };
  const auto add = [&](const std::string& name, const Shape& shape) {
    AddLayer(layout, {"decoder." + name, "decoder." + name, shape});
  };
  table("move", DecoderInput::kLastWord + 1, false);
  table("position", kMaxParseSteps, false);
  table("label", labels, true);
  table("inside", labels, true);
  for (const char* name : {"token", "text_key", "text_value", "pointer_key"})
    add(name, {width, config.Int(kHiddenSize)});
  for (const char* name :
       {"query", "key", "value", "attention_out", "text_query", "text_out", "pointer_query"})
    add(name, {width, width});
  for (const char* name : {"in_norm", "attention_norm", "text_norm", "out_norm"})
    add(name, {width});
  add("up", {intermediate, width});
  add("down", {width, intermediate});
  add("close", {1, width});
  AddLayer(layout, {.name = "head.out",
                    .file_name = "decoder.open",
                    .shape = {labels, width},
                    .by_label = true});
  for (TensorSpec& spec : layout) spec.head_rate = true;
  return layout;
}

Decoder::Decoder(const ForwardPass& pass)
    : pass_(pass),
      tokens_(Linear("token", pass.output)),
      keys_(Linear("text_key", pass.output)),
      values_(Linear("text_value", pass.output)),
      pointer_keys_(Linear("pointer_key", pass.output)) {}

Variable Decoder::Linear(std::string_view name, const Variable& x) const {
  return parameters_.Linear(tape_, absl::StrCat("decoder.", name), x);
}

Variable Decoder::AddAndNorm(std::string_view norm, const Variable& x,
                             const Variable& change) const {
  return parameters_.Norm(tape_, absl::StrCat("decoder.", norm),
                          tape_.Add(x, tape_.Drop(change, pass_.config.Real(kHeadDropout))),
                          pass_.config.Real(kNormEpsilon));
}

Variable Decoder::Embed(std::span<const Prefix> prefixes) const {
  std::vector<int64_t> actions, positions, labels, insides, tokens;
  for (const Prefix& prefix : prefixes) {
    AppendRange(positions, 0, std::ssize(prefix.inputs));
    for (const DecoderInput& input : prefix.inputs) {
      actions.push_back(input.last);
      labels.push_back(input.label);
      insides.push_back(input.inside);
      tokens.push_back(input.token == DecoderInput::kNone
                           ? input.token
                           : texts_.starts[prefix.text] + input.token);
    }
  }
  const auto& tables = parameters_.tensors;
  Variable x = tape_.Gather(tables.at("decoder.move"), std::move(actions));
  x = tape_.Add(x, tape_.Gather(tables.at("decoder.position"), std::move(positions)));
  x = AddRows(x, tables.at("decoder.label"), labels, tape_);
  x = AddRows(x, tables.at("decoder.inside"), insides, tape_);
  return parameters_.Norm(tape_, "decoder.in_norm", AddRows(x, tokens_, tokens, tape_),
                          pass_.config.Real(kNormEpsilon));
}

Decoder::Outputs Decoder::Run(std::span<const Prefix> prefixes, Steps wanted) const {
  // Each wanted step attends to a copy of its prefix up to itself, which hides what comes later.
  AttentionPlan on_prefix = {{0}, {0}, pass_.config.Int(kDecoderHeads)};
  AttentionPlan on_text = on_prefix;
  std::vector<int64_t> queries, earlier, tokens;
  for (int64_t first = 0; const Prefix& prefix : prefixes) {
    const int64_t end = first + std::ssize(prefix.inputs);
    for (int64_t input = wanted == Steps::kAll ? first : end - 1; input < end; ++input) {
      queries.push_back(input);
      AppendRange(earlier, first, input + 1);
      on_prefix.query_starts.push_back(std::ssize(queries));
      on_prefix.key_starts.push_back(std::ssize(earlier));
    }
    AppendRange(tokens, texts_.starts[prefix.text], texts_.starts[prefix.text + 1]);
    on_text.query_starts.push_back(std::ssize(queries));
    on_text.key_starts.push_back(std::ssize(tokens));
    first = end;
  }

  // Each statement tapes its operations in a fixed order, which decides the gradients' bits.
  const Variable inputs = Embed(prefixes);
  Variable x = tape_.Gather(inputs, std::move(queries));
  Variable keys = tape_.Gather(Linear("key", inputs), earlier);
  Variable values = tape_.Gather(Linear("value", inputs), earlier);
  Variable change = tape_.Attend(Linear("query", x), keys, values, std::move(on_prefix));
  x = AddAndNorm("attention_norm", x, Linear("attention_out", change));

  keys = tape_.Gather(keys_, tokens);
  values = tape_.Gather(values_, tokens);
  change = tape_.Attend(Linear("text_query", x), keys, values, std::move(on_text));
  x = AddAndNorm("text_norm", x, Linear("text_out", change));
  x = AddAndNorm("out_norm", x, Linear("down", tape_.Activate(Linear("up", x), Activation::kGelu)));

  keys = tape_.Gather(pointer_keys_, tokens);
  const Variable no_bias = {tape_.kernels().Zeros(std::ssize(tokens), 1)};
  return {parameters_.Linear(tape_, "head.out", x), Linear("close", x),
          tape_.Linear(Linear("pointer_query", x), keys, no_bias)};
}

}  // namespace noflip
