#include "core/evaluate/curve.h"
#include "core/evaluate/explain.h"
#include "core/evaluate/label_names.h"
#include "core/evaluate/test_rows.h"
#include "core/flips/count.h"
#include "tests/support/constant_update.h"

namespace noflip {
namespace {

using testing::ElementsAre;

v1::Row RowOf(const std::string& text, const std::string& label) {
  v1::Row row;
  row.set_text(text);
  row.set_label(label);
  return row;
}

// A model with the labels "refund" and "alarm". It renamed "money" twice, and retired "weather".
Servable RenamedModel() {
  Servable target{.update = v1::Update()};
  for (const char* label : {"refund", "alarm"}) target.new_side.record.add_labels(label);
  for (const auto& [from, to] : {std::pair{"money", "cash"}, {"cash", "refund"}, {"weather", ""}}) {
    v1::Rename& rename = *target.update->add_earlier_renames();
    rename.set_label(from);
    rename.set_new_label(to);
  }
  return target;
}

TEST(LabelNamesTest, ALabelIsFoundThroughEveryRenameAndInAnyCase) {
  const LabelNames names(RenamedModel());
  EXPECT_EQ(names.CurrentName("Money"), "refund");
  EXPECT_EQ(names.CurrentName("ALARM"), "alarm");
  EXPECT_EQ(names.CurrentName("weather"), "");
  EXPECT_EQ(names.CurrentName("music"), "music");
  EXPECT_FALSE(names.Knows("music"));
}

TEST(LabelNamesTest, AnUnknownLabelKeepsItsFirstSpelling) {
  LabelNames names(RenamedModel());
  Rows rows = {RowOf("x", "Music"), RowOf("y", "music"), RowOf("z", "cash")};
  Warnings warnings;
  names.Respell(rows, warnings);
  EXPECT_THAT(LabelsOf(rows), ElementsAre("Music", "refund"));
  EXPECT_THAT(warnings, ElementsAre(testing::HasSubstr(R"("music" as "Music")"),
                                    testing::HasSubstr(R"("cash" as "refund")")));
}

TEST(LabelNamesTest, ATypoGetsTheNearestLabel) {
  EXPECT_EQ(LabelNames(RenamedModel()).DescribeMissing("refnud"),
            R"(has no label "refnud" (the nearest is "refund"))");
}

TEST(GridAroundTest, TiesGoTowardsOld) {
  std::vector<double> alphas;
  for (const Alpha alpha : GridAround(Alpha::OnGrid(10))) alphas.push_back(alpha.value());
  ASSERT_EQ(alphas.size(), 21);
  EXPECT_THAT(std::span(alphas).first(5), ElementsAre(0.5, 0.55, 0.45, 0.6, 0.4));
}

using CurveTest = ConstantUpdateTest;

TEST_F(CurveTest, CountsFlipsAndPinsAtEveryAlpha) {
  ASSERT_OK_AND_ASSIGN(const Servable update, Resolve(*registry, "m", {.update = "u1"}));
  v1::Pin pin;
  pin.set_text("zz");
  pin.set_label("a");
  const Rows dev = {RowOf("p", "a"), RowOf("q", "b"), RowOf("r", "b"), RowOf("s", "c")};
  ASSERT_OK_AND_ASSIGN(const Curve curve, MeasureCurve(core.predictors, update, dev, {},
                                                       {RowOf("t", "a")}, {&pin, 1}, {}));
  ASSERT_EQ(curve.dev.blends(), 21);
  for (int step = 0; step <= 20; ++step) {
    const int as_new = step < 15 ? 1 : 0;
    const v1::Point point = CountFlips(curve.dev, step, 0);
    EXPECT_EQ(point.rows(), 4);
    EXPECT_EQ(point.negative_flips(), as_new);
    EXPECT_EQ(point.positive_flips(), 2 * as_new);
    EXPECT_EQ(curve.live_dev[step].negative_flip_rate(), as_new);
    EXPECT_EQ(curve.pins_held[step], 1 - as_new);
  }
}

TEST_F(CurveTest, AnAlphaOffTheGridIsMeasuredAndNotRounded) {
  // The nearest step of both alphas is 0.75, but the answer changes between them, at 0.7436.
  for (const auto& [alpha, answer] : {std::pair{0.74, "b"}, {0.745, "a"}}) {
    ASSERT_OK_AND_ASSIGN(const Servable at,
                         Resolve(*registry, "m", {.update = "u1", .alpha = alpha}));
    ASSERT_OK_AND_ASSIGN(const AnswerTable table, core.evaluator.AnswersOfUpdate(at));
    EXPECT_EQ(table.answer(table.Find(at.alpha).value_or(AnswerTable::kOld), 0), answer);
    EXPECT_TRUE(table.Find(at.alpha));
  }
}

class ExplainTest : public ConstantUpdateTest {
 protected:
  Diagnosis Diagnose(const std::string& label) {
    auto request = ForModel<v1::ExplainRequest>();
    request.set_text("hello");
    request.set_label(label);
    return Explain(*registry, core.predictors, core.evaluator, request).value();
  }
};

TEST_F(ExplainTest, SuggestsTheNearestAlphaWithItsCost) {
  ASSERT_OK(Release(0.3));
  const auto [explanation, remedy] = Diagnose("a");
  EXPECT_EQ(remedy, Remedy::kFix);
  EXPECT_EQ(explanation.suggested_alpha(), 0.75);
  EXPECT_EQ(explanation.cost().fixes_lost(), 6);
  EXPECT_EQ(explanation.cost().flips_undone(), 2);
  EXPECT_EQ(explanation.cost().broken_rows(), 6);
  EXPECT_EQ(explanation.fix().negative_flips(), 0);
}

TEST_F(ExplainTest, AdvisesARetuneOnlyIfItBreaksLessOrNoFixIsPossible) {
  ASSERT_OK(Release(0.3));
  v1::Explanation explanation = Diagnose("a").explanation;
  const LabelNames names(std::vector<std::string>{"a", "b"});
  EXPECT_EQ(ChooseRemedy(names, explanation, /*can_fix=*/false), Remedy::kRetune);
  explanation.mutable_fix()->set_negative_flips(6);
  EXPECT_EQ(ChooseRemedy(names, explanation, /*can_fix=*/true), Remedy::kFix);
  explanation.mutable_fix()->set_negative_flips(7);
  EXPECT_EQ(ChooseRemedy(names, explanation, /*can_fix=*/true), Remedy::kRetune);
}

TEST_F(ExplainTest, WithoutALabelTheEarlierAnswerIsAssumedRight) {
  EXPECT_EQ(Diagnose("").remedy, Remedy::kNameLabel);
  ASSERT_OK(Release(0.3));
  const v1::Explanation explanation = Diagnose("").explanation;
  EXPECT_EQ(explanation.label(), "a");
  EXPECT_TRUE(explanation.label_assumed());
}

TEST_F(ExplainTest, WhatNoAlphaGivesNeedsAFixOrAnUpdate) {
  ASSERT_OK(Release(0.3));
  EXPECT_EQ(Diagnose("b").remedy, Remedy::kNone);
  EXPECT_EQ(Diagnose("c").remedy, Remedy::kFix);
  EXPECT_EQ(Diagnose("unheard").remedy, Remedy::kUpdate);
}

}  // namespace
}  // namespace noflip
