#include "core/model/parser.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/model/cross_entropy.h"
#include "core/model/decoder.h"
#include "core/model/scores.h"

namespace noflip {
namespace {

// The decoder's logits, by the move that each is for.
class MoveScores {
 public:
  // A row of the logits, and where its text starts among the columns for pointing.
  struct At {
    size_t row = 0;
    size_t first_token = 0;
  };

  MoveScores(const Decoder::Logits& logits, const Config& config, Tape& tape)
      : open_(logits.open, tape),
        close_(logits.close, tape),
        point_(logits.point, tape),
        point_scale_(1 / std::sqrt(static_cast<float>(config.decoder_hidden))) {}

  // The row of the head that stands for a move, if that opens a bracket.
  size_t HeadRow(At at, const Head& head, Move move) const {
    return move.kind == Move::kLabel ? head.BestRow(move.index, open_.values(at.row)) : 0;
  }

  std::vector<float> Of(At at, const Head& head, std::span<const Move> moves) const {
    std::vector<float> logits;
    for (const Move& move : moves) {
      if (move.kind == Move::kPoint) {
        logits.push_back(point_scale_ * point_.values(at.row)[at.first_token + move.index]);
      } else {
        const Scores& scores = move.kind == Move::kLabel ? open_ : close_;
        logits.push_back(scores.values(at.row)[HeadRow(at, head, move)]);
      }
    }
    return logits;
  }

  void SetSlope(At at, const Head& head, Move move, float slope) {
    if (move.kind == Move::kPoint) {
      point_.slopes(at.row)[at.first_token + move.index] = point_scale_ * slope;
    } else {
      (move.kind == Move::kLabel ? open_ : close_).slopes(at.row)[HeadRow(at, head, move)] = slope;
    }
  }

  void PassSlopes() {
    for (Scores* scores : {&open_, &close_, &point_}) scores->PassSlopes();
  }

 private:
  Scores open_, close_, point_;
  float point_scale_;
};

// Given moves on one text, and what there was to choose from before each.
struct Replay {
  Replay(const Head& by, const Encoding& text, std::span<const Move> given)
      : head(by), tokens(text.ids.size()) {
    Derivation derivation(head, text);
    for (const Move& move : given) {
      const std::vector<Move>& allowed = choices.emplace_back(derivation.Allowed());
      chosen.push_back(std::ranges::find(allowed, move) - allowed.begin());
      size_t row = 0;
      if (move.kind == Move::kLabel) {
        // The decoder may go on from any row of a merged label, so texts take turns with them.
        row = head.rows(move.index)[tokens % head.rows(move.index).size()];
      }
      derivation.Take(move, row);
    }
    cues.assign(derivation.cues().begin(), derivation.cues().begin() + std::ssize(given));
    whole = derivation.done();
  }

  const Head& head;
  size_t tokens;
  std::vector<Cue> cues;
  std::vector<std::vector<Move>> choices;
  std::vector<size_t> chosen;
  bool whole = false;
};

// The loss of each replay, one for each of the decoder's texts. With `scales`, one for each too,
// passes on the gradient of their scaled sum.
std::vector<double> Grade(const Decoder& decoder, const Config& config,
                          std::span<const Replay> replays, std::span<const double> scales,
                          Tape& tape) {
  std::vector<double> losses(replays.size());
  std::vector<Path> paths;
  for (size_t text = 0; text < replays.size(); ++text) {
    if (!replays[text].cues.empty()) paths.push_back({text, replays[text].cues});
  }
  if (paths.empty()) return losses;
  MoveScores scores(decoder.Run(paths, Decoder::Cues::kAll), config, tape);
  MoveScores::At at;
  for (const Path& path : paths) {
    const Replay& replay = replays[path.text];
    for (size_t step = 0; step < replay.cues.size(); ++step, ++at.row) {
      const std::vector<Move>& moves = replay.choices[step];
      std::vector<float> slopes = scores.Of(at, replay.head, moves);
      losses[path.text] +=
          CrossEntropy(slopes, replay.chosen[step], scales.empty() ? 0 : scales[path.text]);
      for (size_t i = 0; i < moves.size() && !scales.empty(); ++i) {
        scores.SetSlope(at, replay.head, moves[i], slopes[i]);
      }
    }
    at.first_token += replay.tokens;
  }
  if (!scales.empty()) scores.PassSlopes();
  return losses;
}

// All texts make a move together, until each has closed its tree.
absl::StatusOr<std::vector<Answer>> Decode(const Decoder& decoder, const Config& config,
                                           const Head& head, std::span<const Encoding* const> texts,
                                           Tape& tape) {
  std::vector<Derivation> trees;
  trees.reserve(texts.size());
  for (const Encoding* text : texts) trees.emplace_back(head, *text);
  std::vector<double> losses(texts.size());
  while (!std::ranges::all_of(trees, &Derivation::done)) {
    std::vector<Path> paths;
    for (size_t text = 0; text < trees.size(); ++text) {
      if (!trees[text].done()) paths.push_back({text, trees[text].cues()});
    }
    const MoveScores scores(decoder.Run(paths, Decoder::Cues::kLastOfEachPath), config, tape);
    for (MoveScores::At at; const Path& path : paths) {
      const std::vector<Move> moves = trees[path.text].Allowed();
      const std::vector<float> logits = scores.Of(at, head, moves);
      RETURN_IF_ERROR(CheckScores(logits));
      const size_t best = std::ranges::max_element(logits) - logits.begin();
      losses[path.text] += LogSumExp(logits) - logits[best];
      trees[path.text].Take(moves[best], scores.HeadRow(at, head, moves[best]));
      at = {at.row + 1, at.first_token + texts[path.text]->ids.size()};
    }
  }
  std::vector<Answer> answers;
  answers.reserve(trees.size());
  for (size_t text = 0; text < trees.size(); ++text) {
    answers.push_back({.label = WriteTree(trees[text].tree()),
                       .score = static_cast<float>(std::exp(-losses[text])),
                       .tree = trees[text].tree()});
  }
  return answers;
}

class Parsing final : public Task {
 public:
  Encoding Encode(const Network& network, std::string_view text) const override {
    Encoding encoding = network.tokenizer().EncodeWithOffsets(text, network.max_tokens());
    encoding.text = text;
    return encoding;
  }

  absl::StatusOr<std::vector<Move>> MovesTo(const Head& head, const Encoding& text,
                                            std::string_view answer) const override {
    ASSIGN_OR_RETURN(Tree tree, ParseTree(answer));
    return Derivation(head, text).Follow(std::move(tree));
  }

  double Learn(const Parameters& parameters, std::span<const Head> heads,
               std::span<const Lesson> lessons, double scale, Tape& tape) const override {
    std::vector<Replay> replays;
    std::vector<double> scales;
    for (const Lesson& lesson : lessons) {
      replays.emplace_back(heads[lesson.head], lesson.text, lesson.moves);
      scales.push_back(lesson.weight * scale);
    }
    const Decoder decoder(parameters, TextsOf(lessons), tape);
    const std::vector<double> losses = Grade(decoder, parameters.config, replays, scales, tape);
    tape.Backward();
    double sum = 0;
    for (size_t i = 0; i < lessons.size(); ++i) {
      sum += losses[i] / std::max(1.0, static_cast<double>(lessons[i].moves.size()));
    }
    return sum;
  }

  absl::StatusOr<std::vector<Answer>> Run(const Parameters& parameters, const Head& head,
                                          std::span<const Encoding* const> texts, int top_k,
                                          std::span<const std::string_view> truths,
                                          Tape& tape) const override {
    const Decoder decoder(parameters, texts, tape);
    ASSIGN_OR_RETURN(std::vector<Answer> answers,
                     Decode(decoder, parameters.config, head, texts, tape));
    for (Answer& answer : answers) {
      if (top_k > 0) answer.top = {{answer.label, answer.score}};
    }
    std::vector<Replay> replays;
    replays.reserve(truths.size());
    for (size_t i = 0; i < truths.size(); ++i) {
      replays.emplace_back(head, *texts[i],
                           MovesTo(head, *texts[i], truths[i]).value_or(std::vector<Move>()));
    }
    const std::vector<double> losses = Grade(decoder, parameters.config, replays, {}, tape);
    for (size_t i = 0; i < replays.size(); ++i) {
      if (replays[i].whole) answers[i].loss = static_cast<float>(losses[i]);
    }
    return answers;
  }
};

}  // namespace

const Task& ParsingTask() {
  static const Parsing kTask;
  return kTask;
}

}  // namespace noflip
