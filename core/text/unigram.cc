#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "core/text/subwords.h"

namespace noflip {
namespace {

// How far below the rarest token SentencePiece scores an unknown character.
constexpr double kUnknownPenalty = 10;

// The best segmentation of a prefix of the word in the Viterbi search: its score and last token.
struct Segmentation {
  double score = 0;
  size_t begin = 0;
  int32_t id = Trie::kNone;
};

class UnigramModel {
 public:
  UnigramModel(Trie vocabulary, std::vector<double> scores, int32_t unknown_id)
      : vocabulary_(std::move(vocabulary)),
        scores_(std::move(scores)),
        unknown_id_(unknown_id),
        unknown_score_(std::ranges::min(scores_) - kUnknownPenalty) {}

  void operator()(std::u32string_view word, std::vector<Piece>& pieces) const {
    absl::InlinedVector<Segmentation, 32> best(word.size() + 1);
    for (size_t begin = 0; begin < word.size(); ++begin) {
      const auto offer = [&](size_t end, int32_t id, double score) {
        score += best[begin].score;
        if (best[end].id == Trie::kNone || score > best[end].score) best[end] = {score, begin, id};
      };
      Trie::Node node = Trie::kRoot;
      for (size_t end = begin + 1; end <= word.size() && node != Trie::kNone; ++end) {
        node = vocabulary_.Next(node, word[end - 1]);
        if (const int32_t id = vocabulary_.ValueAt(node); id != Trie::kNone) {
          offer(end, id, scores_[id]);
        } else if (end == begin + 1) {
          offer(end, unknown_id_, unknown_score_);
        }
      }
    }
    for (size_t end = word.size(); end > 0; end = best[end].begin) {
      if (best[end].id == unknown_id_ && !pieces.empty() && pieces.back().id == unknown_id_) {
        pieces.back().begin = best[end].begin;
      } else {
        pieces.push_back({best[end].id, best[end].begin, end});
      }
    }
    std::ranges::reverse(pieces);
  }

 private:
  Trie vocabulary_;
  std::vector<double> scores_;
  int32_t unknown_id_;
  double unknown_score_;
};

}  // namespace

SubwordModel Unigram(Trie vocabulary, std::vector<double> scores, int32_t unknown_id) {
  return UnigramModel(std::move(vocabulary), std::move(scores), unknown_id);
}

}  // namespace noflip
