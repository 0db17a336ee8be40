#include "core/flips/changes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "core/flips/count.h"

namespace noflip {
namespace {

// Both are shares of the rows of a change that alpha 0 gets right. A proposed alpha must keep
// nearly all of them, with a little slack for noise. A person's own choice of alpha is said to undo
// a change only at a much larger loss, so that the warning stays rare.
constexpr double kKeptShare = 0.97;
constexpr double kUndoneShare = 0.8;

// Returns the step of the grid at `alpha`. Between two steps, it takes the worse for the change.
int StepFor(const v1::Change& change, Alpha alpha) {
  constexpr double kRounding = 1e-9;
  const double place = alpha.value() * Alpha::kGridSteps;
  const int below = static_cast<int>(std::floor(place + kRounding));
  const int above = static_cast<int>(std::ceil(place - kRounding));
  return change.correct(below) < change.correct(above) ? below : above;
}

}  // namespace

void CountFlipsByPart(const AnswerTable& dev, std::span<const v1::Row> rows, double min_score,
                      v1::Conflicts& conflicts) {
  const auto affected = [&](const std::string& label) {
    return std::ranges::count(conflicts.affected_labels(), label) > 0;
  };
  std::array<std::vector<int>, 3> parts;  // Changed, unchanged and trivially unchanged rows.
  int suggested = 0;
  AnswerTable as_given = dev;
  for (int i = 0; i < dev.rows(); ++i) {
    const v1::Row& row = rows[i];
    parts[row.changed()                                          ? 0
          : std::ranges::any_of(LabelsIn(row.label()), affected) ? 1
                                                                 : 2]
        .push_back(i);
    if (!row.changed() || !row.has_confidence()) continue;
    ++suggested;
    as_given.SetTruth(i, row.stale_label());
  }
  conflicts.set_suggested_dev_rows(suggested);
  const std::vector<v1::Point> given = CountAllFlips(as_given, min_score);
  conflicts.mutable_by_given_labels()->Assign(given.begin(), given.end());
  const std::array points = {conflicts.mutable_changed(), conflicts.mutable_unchanged(),
                             conflicts.mutable_trivially_unchanged()};
  for (size_t part = 0; part < parts.size(); ++part) {
    points[part]->Clear();
    if (parts[part].empty()) continue;
    const std::vector<v1::Point> counted = CountAllFlips(dev.OnlyRows(parts[part]), min_score);
    points[part]->Assign(counted.begin(), counted.end());
  }
}

std::vector<double> MeanAccuracyOfParts(const v1::Conflicts& conflicts) {
  std::vector<double> means(Alpha::kGridSteps + 1);
  int parts = 0;
  for (const auto* points :
       {&conflicts.changed(), &conflicts.unchanged(), &conflicts.trivially_unchanged()}) {
    parts += !points->empty();
    for (int i = 0; i < points->size(); ++i) means[i] += (*points)[i].accuracy();
  }
  for (double& mean : means) mean /= std::max(parts, 1);
  return means;
}

int LastStepKeepingChanges(const v1::Conflicts& conflicts) {
  int last = 0;
  const auto keeps = [&](const v1::Change& change) {
    return change.correct(last + 1) >= kKeptShare * change.correct(0);
  };
  while (last < Alpha::kGridSteps && std::ranges::all_of(conflicts.changes(), keeps)) ++last;
  return std::max(0, last - 1);
}

std::vector<v1::Change> UndoneChanges(const v1::Conflicts& conflicts, Alpha alpha) {
  std::vector<v1::Change> undone;
  for (const v1::Change& change : conflicts.changes()) {
    if (change.correct(0) > 0 &&
        change.correct(StepFor(change, alpha)) <= kUndoneShare * change.correct(0)) {
      undone.push_back(change);
    }
  }
  return undone;
}

std::string DescribeChange(const v1::Change& change) {
  const std::vector old_labels(change.old_labels().begin(), change.old_labels().end());
  if (old_labels == std::vector{change.label()}) {
    return absl::StrCat("the change within ", Quoted(change.label()));
  }
  if (IsInnerLabel(change.label()) && std::ranges::none_of(old_labels, IsInnerLabel)) {
    return absl::StrCat("the change that adds ", Quoted(change.label()), " to ",
                        ListedQuoted(old_labels));
  }
  return absl::StrCat("the change from ", ListedQuoted(old_labels), " to ", Quoted(change.label()));
}

std::string DescribeUndoneChange(const v1::Change& change, Alpha alpha) {
  const int step = StepFor(change, alpha);
  const int left = change.correct(step);
  const Alpha measured = Alpha::OnGrid(step);
  return absl::StrCat("alpha ", alpha.value(), 2 * left > change.correct(0) ? " partly" : "",
                      " undoes ", DescribeChange(change), ": ",
                      measured == alpha ? "it" : absl::StrCat("alpha ", measured.value()), " gets ",
                      left, " of that change's ", Counted(change.rows(), "row"),
                      " right, where alpha 0 gets ", change.correct(0));
}

std::vector<v1::Change> UnconfirmedChanges(const v1::Update& update) {
  std::vector<v1::Change> changes;
  if (update.released()) return changes;
  std::ranges::remove_copy_if(update.conflicts().changes(), std::back_inserter(changes),
                              &v1::Change::confirmed);
  return changes;
}

absl::Status RefuseUnconfirmed(const v1::Update& update, std::span<const v1::Change> changes) {
  std::vector<std::string> names;
  ErrorMetadata labels;
  for (const v1::Change& change : changes) {
    names.push_back(DescribeChange(change));
    labels[absl::StrCat("label_", names.size())] = change.label();
  }
  std::string cost;
  for (const v1::Point& point : update.conflicts().by_given_labels()) {
    if (point.alpha() != update.proposed_alpha()) continue;
    cost = absl::StrCat(". By the labels that people gave, alpha ", point.alpha(), " breaks ",
                        point.negative_flips(), " of ", Counted(point.rows(), "dev row"), " (",
                        Percent(point.negative_flip_rate()), ")");
  }
  return Refusal(reasons::kUnconfirmed,
                 absl::StrCat(Listed(names), changes.size() == 1 ? " is a guess" : " are guesses",
                              " that nobody has confirmed", cost),
                 labels);
}

std::string DescribeUnconfirmedChanges(const v1::Update& update,
                                       std::span<const v1::Change> changes) {
  return MessageWithAdvice(RefuseUnconfirmed(update, changes),
                           "If that is meant, confirm it when you release; if not, correct the new "
                           "rows, or update with the conflict strategy mix");
}

}  // namespace noflip
