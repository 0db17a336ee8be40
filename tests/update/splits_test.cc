#include "core/update/splits.h"

#include <gmock/gmock.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/evaluate/label_names.h"

namespace noflip {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// From "text=label text=label".
Rows Of(std::string_view pairs) {
  Rows rows;
  for (const std::string_view item : absl::StrSplit(pairs, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(item, '=');
    rows.emplace_back().set_text(parts.first);
    rows.back().set_label(parts.second);
  }
  return rows;
}

std::string Shown(const MergedRows& merged) {
  std::string shown;
  for (const v1::Row& row : merged.splits.train)
    absl::StrAppend(&shown, row.text(), "=", row.label(), " ");
  shown += "|";
  for (const v1::Row& row : merged.splits.dev)
    absl::StrAppend(&shown, " ", row.text(), "=", row.label());
  return shown;
}

Rows Numbered(int from, int to, const std::string& label) {
  std::string pairs;
  for (int i = from; i < to; ++i) absl::StrAppend(&pairs, i, "=", label, " ");
  return Of(pairs);
}

TEST(SplitsTest, TheNewerLabelWinsAndARowKeepsItsSide) {
  const MergedRows merged = MergeRows(
      {.had = {Of("a=x b=x"), Of("c=x")}, .given = {Of("e=x b=y c=y"), Of("a=x d=x e=x")}});
  EXPECT_EQ(Shown(merged), "a=x b=y e=x | c=y d=x");
  EXPECT_EQ(merged.added, 1);
  EXPECT_EQ(merged.relabelled, 2);
  EXPECT_THAT(merged.warnings, Contains(HasSubstr("2 texts left dev")));
}

TEST(SplitsTest, ReplaceStillKeepsTrainedTextsOutOfDev) {
  RowsToMerge rows{.had = {Of("a=x b=x"), Of("c=x f=x")}, .given = {Of("c=x d=x"), Of("a=x e=x")}};
  rows.replace = true;
  EXPECT_EQ(Shown(MergeRows(rows)), "c=x d=x | e=x");
}

TEST(SplitsTest, ATextThatEarlierWeightsLearntNeverEntersDev) {
  const Rows rows = Numbered(0, 50, "x");
  EXPECT_EQ(MergeRows({.given = {rows}, .trained = TextSet(rows)}).splits.train.size(), 50);
  EXPECT_EQ(Shown(MergeRows({.given = {Of("a=x"), Of("b=x c=x")}, .trained = {"b"}})), "a=x | c=x");
}

TEST(SplitsTest, ADevTextThatImportedWeightsLearntLeavesDevWithAWarning) {
  const MergedRows merged =
      MergeRows({.had = {Of("a=x"), Of("b=x c=x")}, .given = {Of("b=x")}, .hold_out = false});
  EXPECT_EQ(Shown(merged), "a=x b=x | c=x");
  EXPECT_THAT(merged.warnings, ElementsAre(R"(1 text left dev for being trained on: "b")"));
}

TEST(SplitsTest, ARepeatedRowCountsOnceWithAWarning) {
  const MergedRows merged = MergeRows({.given = {Of("a=x b=x a=x"), Of("c=x")}});
  EXPECT_EQ(Shown(merged), "a=x b=x | c=x");
  EXPECT_THAT(merged.warnings, ElementsAre(HasSubstr("1 text came more than once")));
}

TEST(SplitsTest, APinnedTextLeavesDev) {
  EXPECT_EQ(Shown(MergeRows({.had = {Of("a=x"), Of("b=x c=x")}, .pinned = {"b"}})),
            "a=x b=x | c=x");
}

TEST(SplitsTest, TextsThatTheModelCannotTellApartEndOnOneSide) {
  const TextKey uncased = [](std::string_view text) {
    return StableHash(absl::AsciiStrToLower(text));
  };
  const MergedRows merged = MergeRows({.had = {Of("a=x"), Of("b=x c=x d=x")},
                                       .given = {Of("B=x e=x"), Of("A=x E=x F=x g=x")},
                                       .pinned = {"C"},
                                       .trained = {"f"},
                                       .key = uncased});
  EXPECT_EQ(Shown(merged), "a=x c=x e=x | B=x b=x d=x g=x");
  EXPECT_EQ(merged.trained_dev, 4);
}

TEST(SplitsTest, AFifthIsHeldOutTheSameInOneStepOrTwo) {
  const MergedRows first = MergeRows({.given = {Numbered(0, 500, "x")}});
  const MergedRows whole = MergeRows({.given = {Numbered(0, 1000, "x")}});
  EXPECT_NEAR(whole.splits.dev.size(), 200, 40);
  for (const int from : {0, 500}) {
    EXPECT_EQ(Shown(MergeRows({.had = first.splits, .given = {Numbered(from, 1000, "x")}})),
              Shown(whole));
  }
}

TEST(SplitsTest, EveryLabelKeepsATrainRow) {
  Rows rows = Numbered(0, 50, "x");
  for (v1::Row& row : rows) row.set_label(row.text());
  EXPECT_EQ(MergeRows({.given = {rows}}).splits.train.size(), 50);
}

TEST(LabelNamesTest, CaseAndSpacesMakeNoNewLabel) {
  const std::vector<std::string> known = {"Café", "US", "us"};
  LabelNames names(known);
  Rows rows = Of("1=CAFÉ 2=us 3=New 4=new");
  rows[0].set_label(" CAFÉ ");
  Warnings warnings;
  names.Respell(rows, warnings);
  EXPECT_THAT(LabelsOf(rows), ElementsAre("Café", "New", "us"));
  EXPECT_EQ(warnings.size(), 1);
}

}  // namespace
}  // namespace noflip
