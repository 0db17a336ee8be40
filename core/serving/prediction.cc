#include "core/serving/prediction.h"

namespace noflip {
namespace {

v1::Intent MessageOf(const Tree& tree) {
  v1::Intent root;
  std::vector<v1::Intent*> intents;
  std::vector<v1::Slot*> slots;
  for (const Node& node : tree) {
    intents.resize((node.depth + 1) / 2);
    slots.resize(node.depth / 2);
    if (node.depth % 2 == 0) {
      intents.emplace_back(slots.empty() ? &root : slots.back()->add_intents())
          ->set_label(node.label);
      continue;
    }
    slots.emplace_back(intents.back()->add_slots())->set_label(node.label);
    if (node.words.empty()) continue;
    slots.back()->set_text(node.words);
    for (v1::Slot* around : slots) {
      if (!around->has_start()) around->set_start(node.begin);
      around->set_end(node.end);
    }
  }
  return root;
}

}  // namespace

v1::Prediction PredictionOf(const Answer& answer, const v1::Model& model) {
  v1::Prediction prediction;
  prediction.set_label(answer.label);
  prediction.set_score(answer.rejected_score.value_or(answer.score));
  prediction.set_fixed(answer.fixed);
  prediction.set_truncated(answer.truncated);
  prediction.set_guarded(answer.guarded);
  prediction.set_earlier_models(answer.earlier_models);
  prediction.set_abstained(answer.score < model.min_score() ||
                           answer.label == model.fallback_label());
  for (const auto& [label, score] : answer.top) {
    v1::LabelScore& entry = *prediction.add_top();
    entry.set_label(label);
    entry.set_score(score);
  }
  if (!answer.tree.empty()) *prediction.mutable_tree() = MessageOf(answer.tree);
  return prediction;
}

void Override(std::string_view text, const std::string& answer, const v1::Model& model,
              v1::Prediction& prediction) {
  prediction.set_label(answer);
  prediction.set_score(1);
  prediction.set_abstained(answer == model.fallback_label());
  prediction.set_fixed(false);
  prediction.set_overridden(true);
  prediction.set_guarded(false);
  prediction.clear_tree();
  const absl::StatusOr<Answer> read = FormatOf(answer).Read(text, answer);
  if (read.ok() && !read->tree.empty()) *prediction.mutable_tree() = MessageOf(read->tree);
}

}  // namespace noflip
