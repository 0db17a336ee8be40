#include "core/evaluate/curve.h"

#include <algorithm>
#include <cmath>

#include "core/base/wording.h"
#include "core/flips/barrier.h"
#include "core/flips/changes.h"
#include "core/flips/count.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

constexpr size_t kRowsToWatch = 10;

// A label, and where its rows are among those that are answered.
struct Watched {
  std::string label;
  std::vector<size_t> rows;
};

// Appends to `rows`, which start with those of `dev`, the train rows that top them up.
Watched Watch(const std::string& label, bool changed_only, const Rows& dev, const Rows& train,
              Rows& rows) {
  const auto has = [&](const v1::Row& row) {
    return (row.changed() || !changed_only) && std::ranges::count(LabelsIn(row.label()), label) > 0;
  };
  Watched watched{label};
  for (size_t i = 0; i < dev.size(); ++i) {
    if (has(dev[i])) watched.rows.push_back(i);
  }
  for (const v1::Row& row : train) {
    if (watched.rows.size() >= kRowsToWatch) break;
    if (row.has_confidence() || !has(row)) continue;
    watched.rows.push_back(rows.size());
    rows.push_back(row);
  }
  return watched;
}

// The places of `wanted` among `rows`, to which it appends those that are not there.
std::vector<int> PlacesOf(const Rows& wanted, Rows& rows) {
  absl::flat_hash_map<std::pair<std::string, std::string>, int> known;
  for (int i = 0; i < std::ssize(rows); ++i) known[{rows[i].text(), rows[i].label()}] = i;
  std::vector<int> places;
  for (const v1::Row& row : wanted) {
    const auto [place, added] = known.try_emplace({row.text(), row.label()}, rows.size());
    if (added) rows.push_back(row);
    places.push_back(place->second);
  }
  return places;
}

// Takes an AddedLabel or a Change.
template <typename Counts>
void Count(const Watched& watched, const AnswerTable& all, double min_score, Counts& counts) {
  counts.set_label(watched.label);
  counts.set_rows(static_cast<int>(watched.rows.size()));
  counts.clear_correct();
  for (int column = 0; column < all.blends(); ++column) {
    counts.add_correct(static_cast<int>(std::ranges::count_if(watched.rows, [&](size_t row) {
      return all.right(column, static_cast<int>(row), min_score);
    })));
  }
}

}  // namespace

absl::StatusOr<AnswerTable> SweepGrid(BlendCache& blends, const Target& target, const Rows& rows,
                                      const Pace& pace) {
  std::vector<BlendKey> keys;
  for (int step = 0; step <= Alpha::kGridSteps; ++step) {
    keys.push_back(target.KeyAt(Alpha::OnGrid(step)));
  }
  return AnswerRows(blends, keys.back(), keys, rows, pace);
}

absl::StatusOr<Curve> MeasureCurve(BlendCache& blends, const Target& target, const Rows& dev,
                                   const Rows& train, const Rows& live_dev,
                                   std::span<const v1::Pin> pins, const Pace& pace) {
  Rows rows = dev;
  const std::vector<int> live_places = PlacesOf(live_dev, rows);
  const v1::Conflicts conflicts = target.update ? target.update->conflicts() : v1::Conflicts();
  std::vector<Watched> added;
  for (const std::string& label : target.new_side.record.labels()) {
    if (std::ranges::count(target.old_side.record.labels(), label) > 0) continue;
    added.push_back(Watch(label, /*changed_only=*/false, dev, train, rows));
  }
  std::vector<Watched> changes;
  for (const v1::Change& change : conflicts.changes()) {
    changes.push_back(Watch(change.label(), /*changed_only=*/true, dev, train, rows));
  }
  const size_t first_pin = rows.size();
  for (const v1::Pin& pin : pins) {
    v1::Row& row = rows.emplace_back();
    row.set_text(pin.text());
    row.set_label(pin.label());
  }
  ASSIGN_OR_RETURN(const AnswerTable all, SweepGrid(blends, target, rows, pace));
  const double min_score = target.model.min_score();

  Curve curve{.dev = all.FirstRows(static_cast<int>(dev.size())),
              .pins_held = std::vector<int>(all.blends()),
              .conflicts = conflicts};
  if (!live_dev.empty()) curve.live_dev = CountAllFlips(all.OnlyRows(live_places), min_score);
  for (const Watched& label : added)
    Count(label, all, min_score, curve.added_labels.emplace_back());
  for (int i = 0; i < conflicts.changes_size(); ++i) {
    Count(changes[i], all, min_score, *curve.conflicts.mutable_changes(i));
  }
  if (target.update && target.update->has_conflicts())
    CountParts(curve.dev, dev, min_score, curve.conflicts);
  for (size_t i = 0; i < pins.size(); ++i) {
    v1::PinCurve& pin = curve.pins.emplace_back();
    pin.set_pin(pins[i].id());
    pin.set_text(Cut(pins[i].text(), 200));
    pin.set_label(pins[i].label());
    pin.set_stale(pins[i].stale());
    for (int column = 0; column < all.blends(); ++column) {
      pin.add_held(all.right(column, static_cast<int>(first_pin + i), min_score));
      curve.pins_held[column] += pin.held(column) && !pin.stale() ? 1 : 0;
    }
  }
  return curve;
}

absl::StatusOr<AnswerTable> ReadAnswers(Registry& registry, const Key& key) {
  ASSIGN_OR_RETURN(const Bytes bytes, registry.ReadAttachment(key, kAnswersAttachment));
  return AnswerTable::Parse(bytes.view());
}

absl::StatusOr<AnswerTable> DevAnswersAt(Runtime& runtime, const Target& target) {
  absl::StatusOr<AnswerTable> grid = ReadAnswers(runtime.registry, KeyOf(*target.update));
  if (grid.ok() && grid->Find(target.alpha)) return grid;
  // A release that was allowed although stale has its answers against another old.
  if (target.release && target.release->kind() == v1::Release::KIND_RETUNE) {
    absl::StatusOr<AnswerTable> own = ReadAnswers(runtime.registry, KeyOf(*target.release));
    if (own.ok() && own->Find(target.alpha)) return own;
  }
  ASSIGN_OR_RETURN(const Rows rows, ReadDataset(runtime.registry, target.update->dev_dataset()));
  if (rows.empty()) return absl::NotFoundError("its dev rows were lost, and deleted");
  const BlendKey key = target.key();
  const Pace pace{.yield = [&] { runtime.batcher.Yield(); }};
  if (!grid.ok())
    return AnswerRows(runtime.blends, BlendKey(target.old_side), {&key, 1}, rows, pace);
  ASSIGN_OR_RETURN(const std::vector<Answer> answers,
                   AnswerTexts(runtime.blends, key, TextsOf(rows), pace));
  AnswerTable table = grid->WithoutBlends();
  table.AddBlend(target.alpha, answers);
  return table;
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
