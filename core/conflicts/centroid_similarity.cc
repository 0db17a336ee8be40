#include "core/conflicts/centroid_similarity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"

namespace noflip {
namespace {

constexpr size_t kMaxSampledRows = 2000;
constexpr size_t kMaxKnown = 50'000;
constexpr size_t kTextsAtOnce = 64;

double Dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The mean of vectors of length 1.
class Centroid {
 public:
  explicit Centroid(std::span<const std::span<const float>> members)
      : sum_(members[0].size()), count_(static_cast<double>(members.size())) {
    for (const std::span<const float> member : members) {
      std::ranges::transform(sum_, member, sum_.begin(), std::plus());
    }
  }

  double Toward(std::span<const float> x) const { return Dot(sum_, x) / count_; }
  double TowardWithout(std::span<const float> member) const {
    return (Dot(sum_, member) - 1) / (count_ - 1);
  }

 private:
  std::vector<float> sum_;
  double count_;
};

}  // namespace

RowPointers SampleEvenly(const RowPointers& rows, size_t most) {
  RowPointers some(std::min(most, rows.size()));
  for (size_t i = 0; i < some.size(); ++i) some[i] = rows[i * rows.size() / some.size()];
  return some;
}

absl::StatusOr<std::vector<std::span<const float>>> CentroidSimilarity::Embed(
    const RowPointers& rows) {
  RowPointers missing = rows;
  std::erase_if(missing, [&](const v1::Row* row) { return known_.contains(row->text()); });
  for (size_t first = 0; first < missing.size(); first += kTextsAtOnce) {
    std::vector<std::string_view> texts;
    for (size_t i = first; i < std::min(first + kTextsAtOnce, missing.size()); ++i)
      texts.emplace_back(missing[i]->text());
    ASSIGN_OR_RETURN(std::vector<std::vector<float>> means, encoder_.Embed(texts, progress_.yield));
    for (size_t i = 0; i < means.size(); ++i) {
      const double length = std::max(std::sqrt(Dot(means[i], means[i])), 1e-20);
      for (float& value : means[i]) value = static_cast<float>(value / length);
      known_[missing[first + i]->text()] = std::move(means[i]);
    }
    RETURN_IF_ERROR(progress_.report(0, 1));  // How much is left to do is not known.
  }
  std::vector<std::span<const float>> vectors;
  for (const v1::Row* row : rows) vectors.emplace_back(known_.at(row->text()));
  return vectors;
}

absl::StatusOr<CentroidSimilarity::Ranking> CentroidSimilarity::Rank(const RowPointers& examples,
                                                                     const RowPointers& rows,
                                                                     const RowPointers& others) {
  Ranking ranking;
  if (examples.size() < 2 || rows.size() < 2) return ranking;
  if (known_.size() > kMaxKnown) known_.clear();
  const RowPointers drawn = SampleEvenly(rows, kMaxSampledRows);
  ASSIGN_OR_RETURN(const auto of_examples, Embed(SampleEvenly(examples, kMaxSampledRows)));
  ASSIGN_OR_RETURN(const auto of_rows, Embed(drawn));
  ASSIGN_OR_RETURN(const auto of_others, Embed(SampleEvenly(others, kMaxSampledRows / 4)));
  const Centroid kind(of_examples);
  const Centroid usual(of_rows);

  std::vector<double> scores;
  scores.reserve(of_examples.size());
  for (const auto x : of_examples) scores.push_back(kind.TowardWithout(x) - usual.Toward(x));
  std::ranges::sort(scores);
  const double median = (scores[(scores.size() - 1) / 2] + scores[scores.size() / 2]) / 2;

  std::vector<std::pair<double, size_t>> ranked;
  ranked.reserve(of_rows.size());
  for (const auto x : of_rows)
    ranked.emplace_back(kind.Toward(x) - usual.TowardWithout(x), ranked.size());
  std::ranges::sort(ranked);
  for (const auto& [score, index] : ranked) {
    ranking.rows.push_back(drawn[index]);
    ranking.alike += score >= median;
  }
  for (const auto x : of_others) {
    if (kind.Toward(x) - usual.Toward(x) >= median)
      ranking.others_alike += 1 / static_cast<double>(of_others.size());
  }
  return ranking;
}

}  // namespace noflip
