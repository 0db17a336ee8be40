#include "core/model/classifier.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/model/cross_entropy.h"
#include "core/model/scores.h"

namespace noflip {
namespace {

class Classifying final : public Task {
 public:
  Encoding Encode(const Network& network, std::string_view text) const override {
    return network.tokenizer().Encode(text, network.max_tokens());
  }

  absl::StatusOr<std::vector<Move>> MovesTo(const Head& head, const Encoding& /*text*/,
                                            std::string_view answer) const override {
    const std::optional<size_t> label = head.Find(answer);
    if (!label) return NoSuchLabel(answer);
    return std::vector<Move>{{Move::kLabel, static_cast<int32_t>(*label)}};
  }

  double Learn(const Parameters& parameters, std::span<const Head> heads,
               std::span<const Lesson> lessons, double scale, Tape& tape) const override {
    Scores scores(ClassifierLogits(parameters, Pack(parameters.config, TextsOf(lessons)), tape),
                  tape);
    double loss = 0;
    for (size_t text = 0; text < lessons.size(); ++text) {
      const Lesson& lesson = lessons[text];
      const std::span<const float> logits = scores.values(text);
      if (!lesson.moves.empty()) {
        const Head& head = heads[lesson.head];
        std::vector<float> pooled = head.Pool(logits);
        loss += CrossEntropy(pooled, lesson.moves[0].index, lesson.weight * scale);
        for (size_t label = 0; label < pooled.size(); ++label) {
          scores.slopes(text)[head.BestRow(label, logits)] = pooled[label];
        }
      }
      AddSoftSlopes(logits, lesson.taught, lesson.weight * scale, scores.slopes(text));
    }
    scores.PassSlopes();
    tape.Backward();
    return loss;
  }

  absl::StatusOr<std::vector<Answer>> Run(const Parameters& parameters, const Head& head,
                                          std::span<const Encoding* const> texts, int top_k,
                                          std::span<const std::string_view> truths,
                                          Tape& tape) const override {
    const Scores scores(ClassifierLogits(parameters, Pack(parameters.config, texts), tape), tape);
    std::vector<Answer> answers;
    for (size_t text = 0; text < texts.size(); ++text) {
      RETURN_IF_ERROR(CheckScores(scores.values(text)));
      const std::vector<float> logits = head.Pool(scores.values(text));
      Answer& answer = answers.emplace_back(DecodeLabel(logits, head.labels(), top_k));
      if (const auto truth = truths.empty() ? std::nullopt : head.Find(truths[text])) {
        answer.loss = static_cast<float>(LogSumExp(logits) - logits[*truth]);
      }
    }
    return answers;
  }
};

}  // namespace

const Task& ClassifyingTask() {
  static const Classifying kTask;
  return kTask;
}

Value ClassifierLogits(const Parameters& parameters, const PackedTexts& texts, Tape& tape) {
  const Config& config = parameters.config;
  const bool selects = config.task == TaskKind::kSelect;
  Value x = selects ? MeanStates(parameters, texts, tape)
                    : RunEncoder(parameters, texts, Tokens::kFirstOfEachText, tape);
  if (config.like_roberta()) x = tape.Drop(x, config.head_dropout);
  x = tape.Activate(
      parameters.Linear(tape, "head.dense", x),
      selects || config.family == Family::kDistilBert ? Activation::kRelu : Activation::kTanh);
  return parameters.Linear(tape, "head.out", tape.Drop(x, config.head_dropout));
}

Answer DecodeLabel(std::span<const float> logits, std::span<const std::string> labels, int top_k) {
  const int64_t listed = std::clamp<int64_t>(top_k, 0, std::ssize(logits));
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + std::max<int64_t>(listed, 1), {},
                            [&](size_t i) { return std::pair(-logits[i], i); });
  const double total = LogSumExp(logits);
  const auto score = [&](size_t i) { return static_cast<float>(std::exp(logits[i] - total)); };
  Answer answer{.label = labels[order[0]], .score = score(order[0])};
  for (const size_t i : std::span(order).first(listed)) answer.top.push_back({labels[i], score(i)});
  return answer;
}

}  // namespace noflip
