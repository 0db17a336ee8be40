#include "core/flips/parts.h"

#include <gmock/gmock.h>

#include "core/flips/count.h"

namespace noflip {
namespace {

// Each case is a truth, old's answer and the blend's, without the object around their arrays.
v1::Evaluation EvaluateParts(const std::string& key,
                             const std::vector<std::array<std::string, 3>>& cases,
                             float blend_score = 1, double min_score = 0) {
  const auto whole = [&](const std::string& list) { return "{\"" + key + "\":" + list + "}"; };
  std::vector<v1::Row> rows;
  std::vector<Answer> old;
  std::vector<Answer> blend;
  for (const auto& [truth, before, after] : cases) {
    rows.emplace_back().set_label(whole(truth));
    old.push_back({whole(before), 1});
    blend.push_back({whole(after), blend_score});
  }
  AnswerTable table(rows, old);
  table.AddBlend(Alpha::New(), blend);
  return CountFlipsInDetail(AnswerTable::Parse(table.Serialize()).value(), 0, min_score, rows);
}

std::vector<std::string> PairsIn(const v1::Evaluation& result) {
  std::vector<std::string> pairs;
  for (const v1::FlipPair& pair : result.flip_pairs())
    pairs.push_back(pair.label() + ">" + pair.answer() + (pair.other_span() ? " moved" : ""));
  return pairs;
}

TEST(PartFlipsTest, ALabelBreaksByGoingOrByComing) {
  const v1::Evaluation result =
      EvaluateParts("labels", {{R"(["a","b"])", R"(["a"])", R"(["b"])"},  // Loses a, and gains b.
                               {R"(["a","b"])", R"(["a"])", R"(["a","c"])"},
                               {R"([])", R"(["c"])", R"([])"},
                               {R"(["a"])", R"(["c"])", R"(["c"])"}});
  EXPECT_EQ(result.old_correct(), 0);
  EXPECT_EQ(result.correct(), 1);
  EXPECT_EQ(result.negative_flips(), 2);
  EXPECT_EQ(result.positive_flips(), 2);
  EXPECT_EQ(result.parts().negative_flips(), 2);
  EXPECT_DOUBLE_EQ(result.parts().f1(), 2.0 * 2 / (5 + 4));
  EXPECT_DOUBLE_EQ(result.backward_error_compatibility(), 1);
  std::map<std::string, std::array<int, 3>> labels;
  for (const v1::LabelFlips& label : result.labels())
    labels[label.label()] = {label.rows(), label.negative_flips(), label.positive_flips()};
  EXPECT_EQ(labels, (decltype(labels){{"a", {3, 1, 0}}, {"b", {2, 0, 1}}, {"c", {0, 1, 1}}}));
  EXPECT_THAT(PairsIn(result), testing::UnorderedElementsAre("a>", ">c"));
}

TEST(PartFlipsTest, AnEntityBreaksOnlyIfItWasRight) {
  const std::string both = R"([[0,3,"P"],[5,9,"L"]])";
  const v1::Evaluation result =
      EvaluateParts("entities", {{both, R"([[0,3,"P"]])", R"([[0,4,"P"]])"},
                                 {both, both, R"([[0,3,"L"],[5,9,"L"]])"},
                                 {both, R"([[0,3,"P"]])", R"([[0,3,"P"],[10,12,"P"]])"},
                                 {"[]", "[]", R"([[0,3,"P"]])"}});
  EXPECT_EQ(result.parts().negative_flips(), 2);
  // The last row loses no entity, but it was wholly right and no longer is.
  EXPECT_EQ(result.negative_flips(), 3);
  EXPECT_EQ(result.positive_flips(), 0);
  EXPECT_THAT(PairsIn(result), testing::UnorderedElementsAre("P>P moved", "P>L", ">P"));
}

TEST(PartFlipsTest, AnAbstentionLosesEveryPart) {
  const v1::Evaluation result =
      EvaluateParts("labels", {{R"(["a","b","c"])", R"(["a","b"])", R"(["a","b"])"}}, 0.6F, 0.7);
  EXPECT_EQ(result.negative_flips(), 1);
  EXPECT_EQ(result.parts().negative_flips(), 2);
}

}  // namespace
}  // namespace noflip
