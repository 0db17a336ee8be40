#include "core/flips/barrier.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/wording.h"
#include "core/flips/paired.h"

namespace noflip {
namespace {

constexpr int kNew = 0;
// Standard errors from fewer rows are too unreliable to report a barrier.
constexpr int kMinBarrierRows = 10;
// A large dev set makes tiny differences significant, so a barrier must also be this deep.
constexpr double kMinAccuracy = 0.01;
constexpr double kMinLoss = 0.1;
// Every column is tested, so a laxer test would find barriers by chance. Once one is found, a laxer
// test places its edges, so that a proposed alpha stays well clear of it.
constexpr double kStandardErrorsToFind = 3;
constexpr double kStandardErrorsToExtend = 1;

// A view of the rows of a table that have a loss under both old and new.
class SharedRows {
 public:
  explicit SharedRows(const AnswerTable& dev) : dev_(dev) {
    for (int row = 0; row < dev.rows(); ++row) {
      if (dev.loss(AnswerTable::kOld, row) && dev.loss(kNew, row)) rows_.push_back(row);
    }
  }

  int size() const { return static_cast<int>(rows_.size()); }

  double Accuracy(int column) const {
    const auto right = [&](int row) { return Right(column, row); };
    return static_cast<double>(std::ranges::count_if(rows_, right)) / size();
  }

  double Loss(int column) const {
    double sum = 0;
    for (const int row : rows_) sum += Loss(column, row);
    return sum / size();
  }

  bool WorseThanBoth(int column, double standard_errors) const {
    if (IsLessAccurate(column, AnswerTable::kOld, standard_errors) &&
        IsLessAccurate(column, kNew, standard_errors))
      return true;
    // A label that one model lacks takes some probability in every blend, so the loss jumps at the
    // first step away from that model. Comparing with the neighbouring columns discounts that.
    const std::array ends = {kNew, kNew + 1, dev_.blends() - 2, AnswerTable::kOld};
    return std::ranges::all_of(
               ends, [&](int end) { return HasHigherLoss(column, end, standard_errors); }) &&
           Accuracy(column) <= std::max(Accuracy(AnswerTable::kOld), Accuracy(kNew));
  }

 private:
  bool Right(int column, int row) const { return dev_.right(column, row, /*min_score=*/0); }
  double Loss(int column, int row) const { return dev_.loss(column, row).value_or(0); }

  // Whether `column` is significantly less accurate than `end`, by McNemar's test.
  bool IsLessAccurate(int column, int end, double standard_errors) const {
    int lost = 0;
    int won = 0;
    for (const int row : rows_) {
      lost += Right(end, row) && !Right(column, row);
      won += !Right(end, row) && Right(column, row);
    }
    return lost - won >= std::max(kMinAccuracy * size(), standard_errors * std::sqrt(lost + won));
  }

  bool HasHigherLoss(int column, int end, double standard_errors) const {
    PairedDifferences added;
    for (const int row : rows_) added.Add(Loss(column, row) - Loss(end, row));
    return added.mean() >= std::max(kMinLoss, standard_errors * added.standard_error());
  }

  const AnswerTable& dev_;
  std::vector<int> rows_;
};

}  // namespace

std::vector<double> MeanLosses(const AnswerTable& dev) {
  const SharedRows rows(dev);
  std::vector<double> losses(rows.size() == 0 ? 0 : dev.blends());
  for (int column = 0; double& loss : losses) loss = rows.Loss(column++);
  return losses;
}

std::optional<v1::Barrier> FindBarrier(const AnswerTable& dev) {
  const SharedRows rows(dev);
  if (rows.size() < kMinBarrierRows) return std::nullopt;
  std::vector<int> found;
  for (int column = 1; column + 1 < dev.blends(); ++column) {
    if (rows.WorseThanBoth(column, kStandardErrorsToFind)) found.push_back(column);
  }
  if (found.empty()) return std::nullopt;
  int low = found.front();
  int high = found.back();
  while (low > 0 && rows.WorseThanBoth(low, kStandardErrorsToExtend)) --low;
  while (high + 1 < dev.blends() && rows.WorseThanBoth(high, kStandardErrorsToExtend)) ++high;
  const int worst = std::ranges::max(
      found, {}, [&](int column) { return std::pair(-rows.Accuracy(column), rows.Loss(column)); });

  v1::Barrier barrier;
  barrier.set_low(dev.alpha(low));
  barrier.set_high(dev.alpha(high));
  barrier.set_worst_alpha(dev.alpha(worst));
  const auto figures = [&](int column) {
    return absl::StrFormat("%s and %.2f", Percent(rows.Accuracy(column)), rows.Loss(column));
  };
  barrier.set_summary(absl::StrFormat(
      "blends between alpha %g and %g are worse than both old and new. At %g, accuracy and loss "
      "are %s, where old has %s and new has %s, on the %d dev rows whose label both know",
      barrier.low(), barrier.high(), barrier.worst_alpha(), figures(worst),
      figures(AnswerTable::kOld), figures(kNew), rows.size()));
  return barrier;
}

std::string DescribeInsideBarrier(const v1::Update& update, double alpha) {
  return absl::StrCat("alpha ", alpha, " lies inside the loss barrier of ", update.id(), ": ",
                      update.barrier().summary());
}

}  // namespace noflip
