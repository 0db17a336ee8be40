#include "core/flips/changes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/flips/count.h"

namespace noflip {
namespace {

constexpr double kKept = 0.97;
constexpr double kUndone = 0.8;

// Between two points of the grid, the worse one.
int CorrectAt(const v1::Change& change, Alpha alpha) {
  constexpr double kRounding = 1e-9;
  const double place = alpha.value() * Alpha::kGridSteps;
  return std::min(change.correct(static_cast<int>(std::floor(place + kRounding))),
                  change.correct(static_cast<int>(std::ceil(place - kRounding))));
}

}  // namespace

void CountParts(const AnswerTable& dev, std::span<const v1::Row> rows, double min_score,
                v1::Conflicts& conflicts) {
  const auto affected = [&](const std::string& label) {
    return std::ranges::count(conflicts.affected_labels(), label) > 0;
  };
  std::array<std::vector<int>, 3> parts;
  int suggested = 0;
  for (int i = 0; i < dev.rows(); ++i) {
    const v1::Row& row = rows[i];
    parts[row.changed()                                          ? 0
          : std::ranges::any_of(LabelsIn(row.label()), affected) ? 1
                                                                 : 2]
        .push_back(i);
    suggested += row.changed() && row.has_confidence();
  }
  conflicts.set_suggested_dev_rows(suggested);
  const std::array points = {conflicts.mutable_changed(), conflicts.mutable_unchanged(),
                             conflicts.mutable_trivially_unchanged()};
  for (size_t part = 0; part < parts.size(); ++part) {
    points[part]->Clear();
    if (parts[part].empty()) continue;
    const std::vector<v1::Point> counted = CountAllFlips(dev.OnlyRows(parts[part]), min_score);
    points[part]->Assign(counted.begin(), counted.end());
  }
}

std::vector<double> MeanOfParts(const v1::Conflicts& conflicts) {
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

int LastKeeping(const v1::Conflicts& conflicts) {
  int last = 0;
  const auto keeps = [&](const v1::Change& change) {
    return change.correct(last + 1) >= kKept * change.correct(0);
  };
  while (last < Alpha::kGridSteps && std::ranges::all_of(conflicts.changes(), keeps)) ++last;
  return std::max(0, last - 1);
}

std::vector<v1::Change> UndoneChanges(const v1::Conflicts& conflicts, Alpha alpha) {
  std::vector<v1::Change> undone;
  for (const v1::Change& change : conflicts.changes()) {
    if (change.correct(0) > 0 && CorrectAt(change, alpha) <= kUndone * change.correct(0)) {
      undone.push_back(change);
    }
  }
  return undone;
}

std::string NameChange(const v1::Change& change) {
  const std::vector old_labels(change.old_labels().begin(), change.old_labels().end());
  if (old_labels == std::vector{change.label()}) {
    return absl::StrCat("the change within ", Quoted(change.label()));
  }
  if (IsSlot(change.label()) && std::ranges::all_of(old_labels, IsIntent)) {
    return absl::StrCat("the change that adds ", Quoted(change.label()), " to ",
                        ListedQuoted(old_labels));
  }
  return absl::StrCat("the change from ", ListedQuoted(old_labels), " to ", Quoted(change.label()));
}

std::string SayUndone(const v1::Change& change, Alpha alpha) {
  const int left = CorrectAt(change, alpha);
  return absl::StrCat("alpha ", alpha.value(), 2 * left > change.correct(0) ? " partly" : "",
                      " undoes ", NameChange(change), ": it gets ", left, " of that change's ",
                      Counted(change.rows(), "row"), " right, where alpha 0 gets ",
                      change.correct(0));
}

}  // namespace noflip
