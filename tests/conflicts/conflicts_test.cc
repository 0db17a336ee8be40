#include "core/conflicts/disagreements.h"
#include "core/conflicts/known_rows.h"
#include "core/conflicts/record.h"
#include "core/conflicts/strategies.h"
#include "tests/checkpoint/tiny_checkpoint.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using testing::ElementsAre;

v1::Row RowOf(const std::string& text, const std::string& label) {
  v1::Row row;
  row.set_text(text);
  row.set_label(label);
  return row;
}

// Some texts about "music" are now about "podcast".
Changes PodcastSplit() { return {{"podcast", {"music"}, {"music"}}}; }

TEST(ChangeTest, RelabelsATreeOnlyWhereThatIsCertain) {
  const Change change = {"SL:CITY", {"SL:PLACE"}, {"SL:PLACE"}};
  EXPECT_EQ(change.Relabel("[IN:GO [SL:PLACE rome ] ]"), "[IN:GO [SL:CITY rome ] ]");
  EXPECT_EQ(change.Relabel("[IN:GO [SL:PLACE rome ] [SL:PLACE home ] ]"), std::nullopt);
  EXPECT_EQ(change.Relabel("[IN:GO [SL:TIME now ] ]"), std::nullopt);
}

TEST(DisagreementsTest, GroupsErrorsByTheRightLabelAndThenByTheAnswer) {
  Rows rows = {RowOf("w", "podcast"), RowOf("x", "podcast"), RowOf("y", "podcast"),
               RowOf("z", "music")};
  const std::vector<Answer> answers = {{"music"}, {"news"}, {"music"}, {"music"}};
  const auto group = [&](const std::set<std::string>& affected) {
    return GroupDisagreements(rows, answers, {"music", "news"}, affected);
  };
  const RowPointers from_music = {rows.data(), &rows[2]};
  EXPECT_EQ(group({}), (Disagreements{{"podcast", {{"music", from_music}, {"news", {&rows[1]}}}}}));
  EXPECT_EQ(group({"music"}), (Disagreements{{"podcast", {{"music", from_music}}}}));

  rows[2].set_changed(true);
  EXPECT_EQ(group({}), (Disagreements{{"podcast", {{"music", {&rows[2]}}}}}));
}

TEST(KnownRowsTest, AnOldFileUndoesAModelsSuggestionButNotAPersonsLabel) {
  Rows stored = {RowOf("checked", "podcast"), RowOf("guessed", "podcast")};
  for (v1::Row& row : stored) row.set_stale_label("music");
  stored[1].set_confidence(0.9);
  KnownRows known;
  known.Add(stored);

  Rows given = {RowOf("checked", "music"), RowOf("guessed", "music"), RowOf("checked", "music")};
  given[2].set_changed(false);  // The caller insists.
  EXPECT_EQ(known.Recall(given), 1);
  EXPECT_EQ(given[0].label(), "podcast");
  EXPECT_EQ(given[1].label(), "music");
  EXPECT_EQ(given[2].label(), "music");
  EXPECT_FALSE(known.IsNews(given[0]));
  EXPECT_TRUE(known.IsNews(given[1]));
}

TEST(StrategiesTest, EachTreatsTheStaleRowInItsOwnWay) {
  const RowsByTrust rows = {.new_rows = {RowOf("new", "podcast")},
                            .suspect = {RowOf("stale", "music"), RowOf("song", "music")},
                            .unaffected = {RowOf("other", "news")}};
  const auto examples = [&](v1::ConflictStrategy strategy) {
    Verdicts verdicts;
    if (UsesSelector(strategy)) verdicts[{"stale", "music"}] = {0, 0.9, "podcast"};
    std::string all;
    for (const Example& example : ExamplesFor(strategy, rows, PodcastSplit(), verdicts)) {
      absl::StrAppend(&all, example.text, "=", example.label, example.second_head ? "2 " : " ");
    }
    return all;
  };
  EXPECT_EQ(examples(v1::CONFLICT_STRATEGY_RELABEL),
            "other=news new=podcast stale=podcast song=music ");
  EXPECT_EQ(examples(v1::CONFLICT_STRATEGY_SELECT_REMOVE), "other=news new=podcast song=music ");
  EXPECT_EQ(examples(v1::CONFLICT_STRATEGY_TWO_STAGE), "other=news new=podcast ");
  EXPECT_EQ(examples(v1::CONFLICT_STRATEGY_MULTITASK),
            "other=news new=podcast stale=music2 song=music2 ");
  EXPECT_EQ(examples(v1::CONFLICT_STRATEGY_UPSAMPLE),
            "other=news new=podcast new=podcast stale=music song=music ");
}

TEST(StrategiesTest, ALabelThatSplitsOffStartsAsACopyOfItsSource) {
  const HeadPlan plan = PlanHead(v1::CONFLICT_STRATEGY_RELABEL, *TinyCheckpoint({"news", "music"}),
                                 {"news", "music", "podcast", "timer"}, PodcastSplit());
  EXPECT_THAT(plan.rows, ElementsAre(0, 1, 1, kNoRow));
}

TEST(RecordTest, AChangeFollowsRenamesAndEndsWhenItsLabelsAreMerged) {
  v1::Conflicts record;
  v1::Change& change = *record.add_changes();
  change.set_label("podcast");
  change.add_old_labels("music");
  RenameChanges({{"music", "audio"}}, record);
  EXPECT_THAT(record.affected_labels(), ElementsAre("audio"));
  RenameChanges({{"podcast", "audio"}}, record);
  EXPECT_EQ(record.changes_size(), 0);
}

}  // namespace
}  // namespace noflip
