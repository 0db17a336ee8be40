#include "core/evaluate/curve.h"

#include <cmath>

#include "core/base/wording.h"
#include "core/evaluate/answers.h"
#include "core/flips/barrier.h"
#include "core/flips/changes.h"
#include "core/flips/count.h"
#include "core/flips/parts.h"

namespace noflip {
namespace {

// A label with fewer dev rows gets train rows too, or its curve would rest on a row or two.
constexpr size_t kMinRowsPerLabel = 10;

// A label, and the indices of its rows among all rows that are answered.
struct LabelRows {
  std::string label;
  std::vector<size_t> rows;
};

// `rows` starts with the dev rows. Train rows of `label` are appended if dev has too few.
LabelRows CollectRowsOfLabel(const std::string& label, bool changed_only, const Rows& dev,
                             const Rows& train, Rows& rows) {
  const auto has = [&](const v1::Row& row) {
    return (row.changed() || !changed_only) && std::ranges::count(LabelsIn(row.label()), label) > 0;
  };
  LabelRows tracked{label};
  for (size_t i = 0; i < dev.size(); ++i) {
    if (has(dev[i])) tracked.rows.push_back(i);
  }
  for (const v1::Row& row : train) {
    if (tracked.rows.size() >= kMinRowsPerLabel) break;
    if (row.has_confidence() || !has(row)) continue;
    tracked.rows.push_back(rows.size());
    rows.push_back(row);
  }
  return tracked;
}

// The indices of `wanted` among `rows`, to which it appends those that are not there.
std::vector<int> IndicesOf(const Rows& wanted, Rows& rows) {
  absl::flat_hash_map<std::pair<std::string, std::string>, int> known;
  for (int i = 0; i < std::ssize(rows); ++i) known[{rows[i].text(), rows[i].label()}] = i;
  std::vector<int> indices;
  for (const v1::Row& row : wanted) {
    const auto [place, added] = known.try_emplace({row.text(), row.label()}, rows.size());
    if (added) rows.push_back(row);
    indices.push_back(place->second);
  }
  return indices;
}

// Counts the right answers at each alpha. `Counts` is v1::AddedLabel or v1::Change.
template <typename Counts>
void CountCorrect(const LabelRows& tracked, const AnswerTable& all, double min_score,
                  Counts& counts) {
  counts.set_label(tracked.label);
  counts.set_rows(static_cast<int>(tracked.rows.size()));
  counts.clear_correct();
  for (int column = 0; column < all.blends(); ++column) {
    counts.add_correct(static_cast<int>(std::ranges::count_if(tracked.rows, [&](size_t row) {
      return FindsLabel({all, column, static_cast<int>(row)}, tracked.label, min_score);
    })));
  }
}

}  // namespace

absl::StatusOr<AnswerTable> SweepGrid(PredictorCache& predictors, const Servable& target,
                                      const Rows& rows, const ProgressCallback& progress) {
  std::vector<WeightsKey> keys;
  for (int step = 0; step <= Alpha::kGridSteps; ++step) {
    keys.push_back(target.KeyAt(Alpha::OnGrid(step)));
  }
  return AnswerRows(predictors, keys.back(), keys, rows, progress);
}

absl::StatusOr<Curve> MeasureCurve(PredictorCache& predictors, const Servable& target,
                                   const Rows& dev, const Rows& train, const Rows& live_dev,
                                   std::span<const v1::Pin> pins,
                                   const ProgressCallback& progress) {
  Rows rows = dev;
  const std::vector<int> live_indices = IndicesOf(live_dev, rows);
  const v1::Conflicts conflicts = target.update ? target.update->conflicts() : v1::Conflicts();
  std::vector<LabelRows> added;
  for (const std::string& label : target.new_side.record.labels()) {
    if (std::ranges::count(target.old_side.record.labels(), label) > 0) continue;
    added.push_back(CollectRowsOfLabel(label, /*changed_only=*/false, dev, train, rows));
  }
  std::vector<LabelRows> changes;
  for (const v1::Change& change : conflicts.changes()) {
    changes.push_back(CollectRowsOfLabel(change.label(), /*changed_only=*/true, dev, train, rows));
  }
  const size_t first_pin = rows.size();
  for (const v1::Pin& pin : pins) {
    v1::Row& row = rows.emplace_back();
    row.set_text(pin.text());
    row.set_label(pin.label());
  }
  ASSIGN_OR_RETURN(const AnswerTable all, SweepGrid(predictors, target, rows, progress));
  const double min_score = target.model.min_score();

  Curve curve{.dev = all.FirstRows(static_cast<int>(dev.size())),
              .pins_held = std::vector<int>(all.blends()),
              .conflicts = conflicts};
  if (!live_dev.empty()) curve.live_dev = CountAllFlips(all.OnlyRows(live_indices), min_score);
  for (const LabelRows& label : added)
    CountCorrect(label, all, min_score, curve.added_labels.emplace_back());
  for (int i = 0; i < conflicts.changes_size(); ++i) {
    CountCorrect(changes[i], all, min_score, *curve.conflicts.mutable_changes(i));
  }
  if (target.update && target.update->has_conflicts())
    CountFlipsByPart(curve.dev, dev, min_score, curve.conflicts);
  for (size_t i = 0; i < pins.size(); ++i) {
    v1::PinCurve& pin = curve.pins.emplace_back();
    pin.set_pin(pins[i].id());
    pin.set_text(TruncateUtf8(pins[i].text(), 200));
    pin.set_label(pins[i].label());
    pin.set_stale(pins[i].stale());
    for (int column = 0; column < all.blends(); ++column) {
      pin.add_held(all.right(column, static_cast<int>(first_pin + i), min_score));
      curve.pins_held[column] += pin.held(column) && !pin.stale() ? 1 : 0;
    }
  }
  return curve;
}

std::vector<Alpha> GridAround(Alpha from, const v1::Barrier& barrier) {
  std::vector<Alpha> grid;
  for (int step = Alpha::kGridSteps; step >= 0; --step) grid.push_back(Alpha::OnGrid(step));
  std::ranges::stable_sort(grid, {}, [&](Alpha alpha) {
    return std::pair(IsInside(barrier, alpha.value()),
                     std::llround(1e9 * std::abs(alpha.value() - from.value())));
  });
  return grid;
}

}  // namespace noflip
