#include "core/flips/count.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "core/base/wording.h"
#include "core/flips/interval.h"
#include "core/flips/parts.h"

namespace noflip {
namespace {

constexpr int kOld = AnswerTable::kOld;
// These limits keep an Evaluation below the 4 MiB that gRPC clients accept by default.
constexpr int kMaxPairs = 100;
struct RowLimit {
  int rows;
  size_t bytes;
};
constexpr RowLimit kFlippedRows = {1000, 1 << 20};
constexpr RowLimit kWrongRows = {200, 256 << 10};

double Share(int count, int total, double if_none) {
  return total == 0 ? if_none : static_cast<double>(count) / total;
}

// Returns the F1 score of each label. An abstention is a false negative for its row's label, and a
// false positive for none.
std::map<std::string, double> F1Scores(const AnswerTable& table, int column, double min_score) {
  struct Tally {
    int true_positives = 0;
    int rows_and_predictions = 0;
  };
  std::map<std::string, Tally> tallies;
  for (int row = 0; row < table.rows(); ++row) {
    Tally& truth = tallies[MainLabel(table.truth(row))];
    ++truth.rows_and_predictions;
    truth.true_positives += table.right(column, row, min_score);
    if (table.score(column, row) < min_score) continue;
    ++tallies[MainLabel(table.answer(column, row))].rows_and_predictions;
  }
  std::map<std::string, double> scores;
  for (const auto& [label, tally] : tallies) {
    scores[label] = Share(2 * tally.true_positives, tally.rows_and_predictions, 0);
  }
  return scores;
}

double Mean(const std::map<std::string, double>& scores) {
  double sum = 0;
  for (const auto& [label, score] : scores) sum += score;
  return scores.empty() ? 0 : sum / static_cast<double>(scores.size());
}

void AddCompatibility(const AnswerTable& table, int column, double min_score,
                      v1::Evaluation& result) {
  int kept = 0;
  for (int row = 0; row < table.rows(); ++row)
    kept += table.right(kOld, row, min_score) && table.right(column, row, min_score);
  result.set_backward_trust_compatibility(Share(kept, result.old_correct(), 1));
  *result.mutable_backward_trust_compatibility_interval() = Interval95(kept, result.old_correct());
  const int errors = result.rows() - result.correct();
  const int shared_errors = errors - (result.old_correct() - kept);
  result.set_backward_error_compatibility(Share(shared_errors, errors, 1));
  *result.mutable_backward_error_compatibility_interval() = Interval95(shared_errors, errors);
}

void AddLabels(const AnswerTable& table, int column, double min_score, v1::Evaluation& result) {
  std::map<std::string, v1::LabelFlips> labels;
  for (int row = 0; row < table.rows(); ++row) {
    const bool old_right = table.right(kOld, row, min_score);
    const bool blend_right = table.right(column, row, min_score);
    v1::LabelFlips& label = labels[MainLabel(table.truth(row))];
    label.set_rows(label.rows() + 1);
    label.set_correct(label.correct() + blend_right);
    label.set_old_correct(label.old_correct() + old_right);
    label.set_negative_flips(label.negative_flips() + (old_right && !blend_right));
    label.set_positive_flips(label.positive_flips() + (!old_right && blend_right));
  }
  const std::map<std::string, double> f1 = F1Scores(table, column, min_score);
  for (auto& [name, label] : labels) {
    label.set_label(name);
    label.set_f1(f1.at(name));
    *result.add_labels() = std::move(label);
  }
  std::ranges::stable_sort(*result.mutable_labels(), std::greater(),
                           &v1::LabelFlips::negative_flips);
  result.set_macro_f1(Mean(f1));
  result.set_old_macro_f1(Mean(F1Scores(table, kOld, min_score)));
}

using RowFilter = absl::FunctionRef<bool(int row)>;

// Lists the most frequent pairs of a label and an answer among the `chosen` rows. `only_new` is as
// in PartMistakes.
void AddPairs(const AnswerTable& table, int column, RowFilter chosen, bool only_new,
              double min_score, google::protobuf::RepeatedPtrField<v1::FlipPair>& pairs) {
  std::map<std::tuple<std::string, std::string, bool>, int> counts;
  for (int row = 0; row < table.rows(); ++row) {
    if (!chosen(row)) continue;
    if (HasParts(table)) {
      for (const v1::FlipPair& pair : PartMistakes({table, column, row}, only_new, min_score))
        ++counts[{pair.label(), pair.answer(), pair.other_span()}];
    } else {
      const std::string label = MainLabel(table.truth(row));
      const std::string answer = MainLabel(table.answer(column, row));
      ++counts[{label, answer, label == answer && table.truth(row) != table.answer(column, row)}];
    }
  }
  for (const auto& [labels, count] : counts) {
    v1::FlipPair& pair = *pairs.Add();
    pair.set_label(std::get<0>(labels));
    pair.set_answer(std::get<1>(labels));
    pair.set_other_slots(!HasParts(table) && std::get<2>(labels));
    pair.set_other_span(HasParts(table) && std::get<2>(labels));
    pair.set_rows(count);
  }
  std::ranges::stable_sort(pairs, std::greater(), &v1::FlipPair::rows);
  if (pairs.size() > kMaxPairs) pairs.DeleteSubrange(kMaxPairs, pairs.size() - kMaxPairs);
}

// Lists the first of the `chosen` rows.
void AddRows(const AnswerTable& table, int column, RowFilter chosen, std::span<const v1::Row> rows,
             RowLimit limit, google::protobuf::RepeatedPtrField<v1::FlippedRow>& out) {
  size_t bytes = 0;
  for (int row = 0; row < table.rows(); ++row) {
    if (out.size() == limit.rows || bytes > limit.bytes) return;
    if (!chosen(row)) continue;
    v1::FlippedRow& flipped = *out.Add();
    flipped.set_row(row + 1);
    flipped.set_id(rows[row].id());
    flipped.set_text(TruncateUtf8(rows[row].text(), kMaxListedTextBytes));
    flipped.set_label(table.truth(row));
    flipped.set_old_answer(table.answer(kOld, row));
    flipped.set_old_score(table.score(kOld, row));
    flipped.set_answer(table.answer(column, row));
    flipped.set_score(table.score(column, row));
    bytes += flipped.ByteSizeLong();
  }
}

}  // namespace

v1::Point CountFlips(const AnswerTable& table, int column, double min_score) {
  const int rows = table.rows();
  int correct = 0;
  int old_correct = 0;
  int negative = 0;
  int positive = 0;
  int abstentions = 0;
  for (int row = 0; row < rows; ++row) {
    correct += table.right(column, row, min_score);
    old_correct += table.right(kOld, row, min_score);
    negative += IsNegativeFlip(table, column, row, min_score);
    positive += IsPositiveFlip(table, column, row, min_score);
    abstentions += table.score(column, row) < min_score;
  }
  v1::Point point;
  point.set_alpha(table.alpha(column));
  point.set_rows(rows);
  point.set_correct(correct);
  point.set_old_correct(old_correct);
  point.set_negative_flips(negative);
  point.set_positive_flips(positive);
  point.set_abstentions(abstentions);
  point.set_accuracy(Share(correct, rows, 0));
  point.set_old_accuracy(Share(old_correct, rows, 0));
  point.set_negative_flip_rate(Share(negative, rows, 0));
  *point.mutable_accuracy_interval() = Interval95(correct, rows);
  *point.mutable_old_accuracy_interval() = Interval95(old_correct, rows);
  *point.mutable_negative_flip_rate_interval() = Interval95(negative, rows);
  if (HasParts(table)) *point.mutable_parts() = CountPartFlips(table, column, min_score);
  return point;
}

std::vector<v1::Point> CountAllFlips(const AnswerTable& table, double min_score) {
  std::vector<v1::Point> points(table.blends());
  for (int i = 0; i < table.blends(); ++i) points[i] = CountFlips(table, i, min_score);
  return points;
}

v1::Evaluation CountFlipsInDetail(const AnswerTable& table, int column, double min_score,
                                  std::span<const v1::Row> rows) {
  v1::Evaluation result;
  // An Evaluation starts with the fields of a Point, under the same numbers.
  CHECK(result.ParseFromString(CountFlips(table, column, min_score).SerializeAsString()));
  result.set_min_score(min_score);
  AddCompatibility(table, column, min_score, result);
  (HasParts(table) ? AddPartLabels : AddLabels)(table, column, min_score, result);
  const auto wrong = [&](int row) { return !table.right(column, row, min_score); };
  const auto broken = [&](int row) { return IsNegativeFlip(table, column, row, min_score); };
  const auto fixed = [&](int row) { return IsPositiveFlip(table, column, row, min_score); };
  AddPairs(table, column, broken, /*only_new=*/true, min_score, *result.mutable_flip_pairs());
  AddPairs(table, column, wrong, /*only_new=*/false, min_score, *result.mutable_confusions());
  AddRows(table, column, broken, rows, kFlippedRows, *result.mutable_negative_flip_rows());
  AddRows(table, column, fixed, rows, kFlippedRows, *result.mutable_positive_flip_rows());
  AddRows(table, column, wrong, rows, kWrongRows, *result.mutable_wrong_rows());
  return result;
}

}  // namespace noflip
