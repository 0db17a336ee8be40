#include <gmock/gmock.h>

#include "core/data/words.h"
#include "core/model/blend.h"
#include "core/model/derivation.h"
#include "core/model/task.h"
#include "core/weights/head_rows.h"
#include "tests/support/status.h"
#include "tests/weights/tiny_network.h"

namespace noflip {
namespace {

using absl::StatusCode;

std::vector<std::string> Labels() { return {"IN:A", "IN:B", "SL:X", "SL:Y", "SL:Z"}; }

NetworkPtr TinyParser(uint32_t seed) {
  return TinyNetwork(Labels(), seed, ForTask(TinyConfig(), TaskKind::kParse));
}

std::vector<std::string> OddTexts(uint32_t seed = 1) {
  std::vector<std::string> texts = {"", " ", "a", "] [in:a \\", "é  ü\tß", std::string(90, 'x')};
  std::mt19937 random(seed);
  while (texts.size() < 16) {
    for (char& letter : texts.emplace_back(random() % 30, ' ')) letter = "abc  "[random() % 5];
  }
  return texts;
}

std::vector<Answer> Ask(const NetworkPtr& network, const std::vector<std::string>& texts,
                        int threads = 1) {
  const auto blend =
      Blend::Prepare(network, network, Alpha::New(), *Device::Open("cpu", threads)).value();
  std::vector<Encoding> encodings(texts.size());
  std::vector<const Encoding*> pointers(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = &(encodings[i] = blend->Encode(texts[i]));
  return blend->Run(pointers, 0).value();
}

TEST(TreeTest, KeepsOnlyTheWordsOfInnermostSlotsAsTheTextSpellsThem) {
  EXPECT_EQ(
      PlainAnswer("Leave at 6:00am for Ann's",
                  "[in:GO leave [sl:WHEN at 6 : 00 am] for [SL:TO [IN:HOME [SL:OF ann ] 's ]]]")
          .value(),
      "[IN:GO [SL:WHEN at 6:00am ] [SL:TO [IN:HOME [SL:OF Ann ] ] ] ]");
  EXPECT_EQ(PlainAnswer("a [b] c", "[IN:A [SL:X \\[ b \\] ] ]").value(), "[IN:A [SL:X \\[b\\] ] ]");
  EXPECT_EQ(PlainAnswer("a", "[urgent] billing").value(), "[urgent] billing");
}

TEST(TreeTest, PlacesWholeWordsBeforePartsAndCountsCodePoints) {
  Tree tree = ParseTree("[IN:A [SL:X me ] ]").value();
  ASSERT_OK(Words("żółć me time").Place(tree));
  EXPECT_EQ(std::pair(tree[1].begin, tree[1].end), std::pair(5, 7));
}

TEST(TreeTest, NamesWhatIsWrongWithATree) {
  std::string wide = "[IN:A";
  for (int i = 0; i < kMostNodes; ++i) wide += " [SL:X [IN:B ] ]";
  for (const auto& [tree, words] : std::vector<std::pair<std::string, const char*>>{
           {"[IN:A [SL:X a ]", "not closed"},
           {"[IN:A ] ]", "after its end"},
           {"[IN:A [IN:B ] ]", "stands directly in"},
           {"[IN:A [SL:X ] ]", "neither words nor"},
           {"[IN: ]", "no name"},
           {"[IN:A [SL:X b ] [SL:Y a ] ]", "not in the text"},
           {wide + " ]", "more than 64"}}) {
    EXPECT_THAT(PlainAnswer("a b", tree), Fails(StatusCode::kInvalidArgument, words));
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

TEST(DerivationTest, AnyAllowedMovesEndInAWellFormedTree) {
  const NetworkPtr parser = TinyParser(0);
  const Head head(Labels());
  size_t longest = 0;
  for (const std::string& text : OddTexts()) {
    const Encoding encoding = TaskOf(parser->config()).Encode(*parser, text);
    for (int round = 0; round < 20; ++round) {
      std::mt19937 random(round);
      Derivation derivation(head, encoding);
      while (!derivation.done()) {
        const std::vector<Move> moves = derivation.Allowed();
        ASSERT_FALSE(moves.empty());
        derivation.Take(round == 0 ? moves.back() : moves[random() % moves.size()], 0);
      }
      longest = std::max(longest, derivation.tree().size());
      EXPECT_LE(derivation.cues().size(), kDecoderPositions);
      const std::string written = WriteTree(derivation.tree());
      ASSERT_OK(PlainAnswer(text, written));
      EXPECT_EQ(WriteTree(ParseTree(written).value()), written);
    }
  }
  EXPECT_GE(longest, kMostNodes - 1);
}

TEST(DerivationTest, ATruncatedTextTeachesItsTreeUpToTheCut) {
  const NetworkPtr parser = TinyParser(0);
  const Task& task = TaskOf(parser->config());
  const Encoding text = task.Encode(*parser, "a " + std::string(60, 'b') + " c");
  EXPECT_THAT(
      task.MovesTo(Head(Labels()), text, "[IN:B [SL:X a ] [SL:Y c ] ]").value(),
      testing::ElementsAre(Move{Move::kLabel, 1}, Move{Move::kLabel, 2}, Move{Move::kPoint, 1},
                           Move{Move::kPoint, 1}, Move{Move::kLabel, 3}));
}

TEST(DerivationTest, ASlotThatLostItsFirstWordsTeachesNoSpan) {
  // Truncation on the left has kept only "b" of "a b".
  const Encoding text = {
      .ids = {2, 7, 3}, .offsets = {{0, 0}, {2, 3}, {0, 0}}, .truncated = true, .text = "a b"};
  const Task& task = TaskOf(TinyParser(0)->config());
  EXPECT_THAT(task.MovesTo(Head(Labels()), text, "[IN:B [SL:X a b ] ]").value(),
              testing::ElementsAre(Move{Move::kLabel, 1}, Move{Move::kLabel, 2}));
}

TEST(ParserTest, AnAnswerDependsNeitherOnItsBatchNorOnThreads) {
  const NetworkPtr parser = TinyParser(3);
  const std::vector<std::string> texts = OddTexts();
  const std::vector<Answer> together = Ask(parser, texts, 2);
  for (size_t i = 0; i < texts.size(); ++i) EXPECT_EQ(Ask(parser, {texts[i]})[0], together[i]);
}

TEST(RenamedTest, AnswersAsBeforeButForTheNames) {
  const std::vector<std::pair<NetworkPtr, Renames>> cases = {
      {TinyParser(4), {{"IN:A", "IN:B"}, {"SL:X", "SL:W"}, {"SL:Z", "SL:W"}}},
      {TinyNetwork({"a", "b", "c", "d"}, 5), {{"a", "d"}, {"b", "e"}, {"c", "e"}}}};
  for (const auto& entry : cases) {
    const Renames& renames = entry.second;
    const std::vector<Answer> before = Ask(entry.first, OddTexts());
    const std::vector<Answer> after = Ask(Renamed(*entry.first, renames), OddTexts());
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
