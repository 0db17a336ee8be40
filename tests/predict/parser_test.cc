#include <gmock/gmock.h>

#include <algorithm>

#include "core/checkpoint/head_rows.h"
#include "core/tasks/parse/parser_state.h"
#include "tests/checkpoint/tiny_checkpoint.h"
#include "tests/predict/predictors.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using absl::StatusCode;

std::vector<std::string> Labels() { return {"IN:A", "IN:B", "SL:X", "SL:Y", "SL:Z"}; }

CheckpointPtr TinyParser(uint32_t seed) {
  return TinyCheckpoint(Labels(), seed, ForTask(TinyConfig(), TaskForAnswer("[IN:A ]")));
}

std::vector<std::string> OddTexts(uint32_t seed = 1) {
  std::vector<std::string> texts = {"", " ", "a", "] [in:a \\", "é  ü\tß", std::string(90, 'x')};
  std::mt19937 random(seed);
  while (texts.size() < 16) {
    for (char& letter : texts.emplace_back(random() % 30, ' ')) letter = "abc  "[random() % 5];
  }
  return texts;
}

std::vector<Answer> Parse(const CheckpointPtr& checkpoint, const std::vector<std::string>& texts,
                          int threads = 1) {
  return Ask(*PredictorOf(checkpoint, Cpu(threads)), texts, {});
}

TEST(TreeTest, KeepsOnlyTheWordsOfInnermostSlotsAsTheTextSpellsThem) {
  EXPECT_EQ(
      NormalizeAnswer("Leave at 6:00am for Ann's",
                      "[in:GO leave [sl:WHEN at 6 : 00 am] for [SL:TO [IN:HOME [SL:OF ann ] 's ]]]")
          .value(),
      "[IN:GO [SL:WHEN at 6:00am ] [SL:TO [IN:HOME [SL:OF Ann ] ] ] ]");
  EXPECT_EQ(NormalizeAnswer("a [b] c", "[IN:A [SL:X \\[ b \\] ] ]").value(),
            "[IN:A [SL:X \\[b\\] ] ]");
  EXPECT_EQ(NormalizeAnswer("a", "[urgent] billing").value(), "[urgent] billing");
}

TEST(TreeTest, PlacesWholeWordsBeforePartsAndCountsCodePoints) {
  Tree tree = ParseTree("[IN:A [SL:X me ] ]").value();
  ASSERT_OK(Words("żółć me time").Place(tree));
  EXPECT_EQ(std::pair(tree[1].begin, tree[1].end), std::pair(5, 7));
}

TEST(TreeTest, NamesWhatIsWrongWithATree) {
  std::string wide = "[IN:A";
  for (int i = 0; i < kMaxNodes; ++i) wide += " [SL:X [IN:B ] ]";
  for (const auto& [tree, words] : std::vector<std::pair<std::string, const char*>>{
           {"[IN:A [SL:X a ]", "not closed"},
           {"[IN:A ] ]", "after its end"},
           {"[IN:A [IN:B ] ]", "stands directly in"},
           {"[IN:A [SL:X ] ]", "neither words nor"},
           {"[IN: ]", "no name"},
           {"[IN:A [SL:X b ] [SL:Y a ] ]", "not in the text"},
           {wide + " ]", "more than 64"}}) {
    EXPECT_THAT(NormalizeAnswer("a b", tree), Fails(StatusCode::kInvalidArgument, words));
  }
}

TEST(TreeTest, ARetiredSlotIsCutOutAndARetiredIntentEndsTheTree) {
  const auto without = [](std::string_view retired) {
    return MapLabels("[IN:A [SL:X [IN:B [SL:Y a ] ] ] [SL:Z b ] ]",
                     [&](const std::string& label) { return label == retired ? "" : label; });
  };
  EXPECT_EQ(without("SL:X"), "[IN:A [SL:Z b ] ]");
  EXPECT_EQ(without("SL:Y"), "[IN:A [SL:X [IN:B ] ] [SL:Z b ] ]");
  EXPECT_EQ(without("IN:B"), std::nullopt);
}

TEST(ParserStateTest, AnyAllowedMovesEndInAWellFormedTree) {
  const CheckpointPtr parser = TinyParser(0);
  const LabelMap head(Labels());
  size_t longest = 0;
  for (const std::string& text : OddTexts()) {
    const Encoding encoding = parser->Encode(text);
    for (int round = 0; round < 20; ++round) {
      std::mt19937 random(round);
      ParserState state(head, encoding);
      while (!state.done()) {
        const std::vector<Action> actions = state.Allowed();
        ASSERT_FALSE(actions.empty());
        state.Take(round == 0 ? actions.back() : actions[random() % actions.size()], 0);
      }
      longest = std::max(longest, state.tree().size());
      EXPECT_LE(state.inputs().size(), kMaxParseSteps);
      const std::string written = WriteTree(state.tree());
      ASSERT_OK(NormalizeAnswer(text, written));
      EXPECT_EQ(WriteTree(ParseTree(written).value()), written);
    }
  }
  EXPECT_GE(longest, kMaxNodes - 1);
}

TEST(ParserStateTest, ATruncatedTextTeachesItsTreeUpToTheCut) {
  const CheckpointPtr parser = TinyParser(0);
  const Task& task = parser->task();
  const Encoding text = parser->Encode("a " + std::string(60, 'b') + " c");
  EXPECT_THAT(task.ActionsFor(LabelMap(Labels()), text, "[IN:B [SL:X a ] [SL:Y c ] ]").value(),
              testing::ElementsAre(Action{Action::kLabel, 1}, Action{Action::kLabel, 2},
                                   Action{Action::kPoint, 1}, Action{Action::kPoint, 1},
                                   Action{Action::kLabel, 3}));
}

TEST(ParserStateTest, ASlotThatLostItsFirstWordsTeachesNoSpan) {
  // Truncation on the left has kept only "b" of "a b".
  const Encoding text = {
      .ids = {2, 7, 3}, .offsets = {{0, 0}, {2, 3}, {0, 0}}, .truncated = true, .text = "a b"};
  const Task& task = TinyParser(0)->task();
  EXPECT_THAT(task.ActionsFor(LabelMap(Labels()), text, "[IN:B [SL:X a b ] ]").value(),
              testing::ElementsAre(Action{Action::kLabel, 1}, Action{Action::kLabel, 2}));
}

TEST(ParserTest, AnAnswerDependsNeitherOnItsBatchNorOnThreads) {
  const CheckpointPtr parser = TinyParser(3);
  const std::vector<std::string> texts = OddTexts();
  const std::vector<Answer> together = Parse(parser, texts, 2);
  for (size_t i = 0; i < texts.size(); ++i) EXPECT_EQ(Parse(parser, {texts[i]})[0], together[i]);
}

TEST(RenamedTest, AnswersAsBeforeButForTheNames) {
  const std::vector<std::pair<CheckpointPtr, Renames>> cases = {
      {TinyParser(4), {{"IN:A", "IN:B"}, {"SL:X", "SL:W"}, {"SL:Z", "SL:W"}}},
      {TinyCheckpoint({"a", "b", "c", "d"}, 5), {{"a", "d"}, {"b", "e"}, {"c", "e"}}}};
  for (const auto& entry : cases) {
    const Renames& renames = entry.second;
    const std::vector<Answer> before = Parse(entry.first, OddTexts());
    const std::vector<Answer> after = Parse(Renamed(*entry.first, renames), OddTexts());
    for (size_t i = 0; i < before.size(); ++i) {
      EXPECT_EQ(after[i].label, MapLabels(before[i].label, [&](const std::string& label) {
                  return renames.contains(label) ? renames.at(label) : label;
                }));
      EXPECT_GE(after[i].score, before[i].score);
    }
  }
}

}  // namespace
}  // namespace noflip
