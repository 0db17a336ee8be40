#include "core/evaluate/curve.h"

#include <algorithm>
#include <cmath>

#include "core/base/wording.h"
#include "core/flips/barrier.h"

namespace noflip {
namespace {

constexpr size_t kRowsPerAddedLabel = 10;

// A label, and where its rows are among those that are answered.
struct Watched {
  std::string label;
  std::vector<size_t> rows;
};

// Appends to `rows` the train rows that top up the added labels.
std::vector<Watched> WatchAddedLabels(const Target& target, const Rows& train, Rows& rows) {
  std::vector<Watched> watched;
  const auto& old_labels = target.old_side.record.labels();
  for (const std::string& label : target.new_side.record.labels()) {
    if (std::ranges::find(old_labels, label) != old_labels.end()) continue;
    std::vector<size_t>& indexes = watched.emplace_back(Watched{label, {}}).rows;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].label() == label) indexes.push_back(i);
    }
    for (const v1::Row& row : train) {
      if (indexes.size() >= kRowsPerAddedLabel) break;
      if (row.label() != label) continue;
      indexes.push_back(rows.size());
      rows.push_back(row);
    }
  }
  return watched;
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
                                   const Rows& train, std::span<const v1::Pin> pins,
                                   const Pace& pace) {
  Rows rows = dev;
  const std::vector<Watched> watched = WatchAddedLabels(target, train, rows);
  const size_t first_pin = rows.size();
  for (const v1::Pin& pin : pins) {
    v1::Row& row = rows.emplace_back();
    row.set_text(pin.text());
    row.set_label(pin.label());
  }
  ASSIGN_OR_RETURN(const AnswerTable all, SweepGrid(blends, target, rows, pace));
  const auto right = [&](int column, size_t row) {
    return all.right(column, static_cast<int>(row), target.model.min_score());
  };

  Curve curve{.dev = all.FirstRows(static_cast<int>(dev.size())),
              .pins_held = std::vector<int>(all.blends())};
  for (const auto& [label, indexes] : watched) {
    v1::AddedLabel& added = curve.added_labels.emplace_back();
    added.set_label(label);
    added.set_rows(static_cast<int>(indexes.size()));
    for (int column = 0; column < all.blends(); ++column) {
      added.add_correct(static_cast<int>(
          std::ranges::count_if(indexes, [&](size_t row) { return right(column, row); })));
    }
  }
  for (size_t i = 0; i < pins.size(); ++i) {
    v1::PinCurve& pin = curve.pins.emplace_back();
    pin.set_pin(pins[i].id());
    pin.set_text(Cut(pins[i].text(), 200));
    pin.set_label(pins[i].label());
    for (int column = 0; column < all.blends(); ++column) {
      pin.add_held(right(column, first_pin + i));
      curve.pins_held[column] += pin.held(column) ? 1 : 0;
    }
  }
  return curve;
}

absl::StatusOr<AnswerTable> ReadAnswers(Registry& registry, const Key& key) {
  ASSIGN_OR_RETURN(const Bytes bytes, registry.ReadAttachment(key, kAnswersAttachment));
  return AnswerTable::Parse(bytes.view());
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
