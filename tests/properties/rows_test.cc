// What holds for any rows when they are merged.

#include <algorithm>
#include <array>
#include <map>

#include "core/update/splits.h"
#include "tests/support/seeds.h"

namespace noflip {
namespace {

using Cells = std::array<std::string, 3>;  // Text, label and id.

template <typename SomeRows>
std::vector<Cells> CellsOf(const SomeRows& rows) {
  std::vector<Cells> cells;
  cells.reserve(rows.size());
  for (const v1::Row& row : rows) cells.push_back({row.text(), row.label(), row.id()});
  return cells;
}

// Few texts, so that they meet often.
Rows AnyRows(Dice& dice, int most) {
  Rows rows(dice.Between(0, most));
  for (v1::Row& row : rows) {
    row.set_text(absl::StrCat("t", dice.Between(0, 40)));
    row.set_label(dice.OneOf({"a", "b", "c"}));
  }
  return rows;
}

RowsToMerge AnyMerge(Dice& dice) {
  return {.had = MergeRows({.given = {AnyRows(dice, 20), AnyRows(dice, 5)}}).splits,
          .given = {AnyRows(dice, 20), dice.OneIn(2) ? AnyRows(dice, 10) : Rows()},
          .replace = dice.OneIn(3),
          .pinned = TextSet(AnyRows(dice, 3)),
          .trained = TextSet(AnyRows(dice, 5)),
          .hold_out = !dice.OneIn(3)};
}

TEST(RowProperties, MergingKeepsDevUnseenAndLosesNoTrainRow) {
  ForEachSeed(1000, [](Dice& dice) {
    const RowsToMerge rows = AnyMerge(dice);
    const MergedRows merged = MergeRows(rows);
    std::map<std::string, std::string> labels;
    for (const Rows* side : {&merged.splits.train, &merged.splits.dev}) {
      for (const v1::Row& row : *side) EXPECT_TRUE(labels.emplace(row.text(), row.label()).second);
    }
    const Texts learnt = TextSet(rows.had.train);
    for (const v1::Row& row : merged.splits.dev) {
      const std::string& text = row.text();
      EXPECT_FALSE(learnt.contains(text) || rows.trained.contains(text)) << text;
      EXPECT_FALSE(rows.pinned.contains(text)) << text;
    }
    std::map<std::string, std::string> newest;
    for (const v1::Row& row : rows.replace ? Rows() : rows.had.train) newest[row.text()] = "";
    for (const v1::Row& row : rows.given.train) newest[row.text()] = row.label();
    for (const auto& [text, label] : newest) {
      ASSERT_TRUE(labels.contains(text)) << text;
      EXPECT_TRUE(label.empty() || labels.at(text) == label) << text;
    }
    Texts dev = TextSet(rows.given.dev);
    if (!rows.replace) dev.merge(TextSet(rows.had.dev));
    if (!std::ranges::includes(TextSet(merged.splits.dev), dev)) {
      EXPECT_THAT(merged.warnings, testing::Contains(testing::HasSubstr("left dev")));
    }
  });
}

TEST(RowProperties, GivingTheSameRowsAgainChangesNothing) {
  ForEachSeed(500, [](Dice& dice) {
    RowsToMerge rows = AnyMerge(dice);
    rows.replace = false;
    rows.had = MergeRows(rows).splits;
    const MergedRows again = MergeRows(rows);
    EXPECT_EQ(CellsOf(again.splits.train), CellsOf(rows.had.train));
    EXPECT_EQ(CellsOf(again.splits.dev), CellsOf(rows.had.dev));
    EXPECT_EQ(again.added + again.relabelled, 0);
  });
}

}  // namespace
}  // namespace noflip
