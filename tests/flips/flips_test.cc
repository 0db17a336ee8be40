#include <gmock/gmock.h>

#include <cmath>

#include "core/flips/barrier.h"
#include "core/flips/count.h"
#include "core/flips/gate.h"
#include "core/flips/interval.h"
#include "core/flips/proposal.h"
#include "core/flips/silenced_labels.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A letter is a label. A capital is that label with a low score.
std::vector<Answer> Answers(std::string_view letters) {
  std::vector<Answer> answers;
  for (const char letter : letters) {
    answers.push_back({{static_cast<char>(std::tolower(letter))}, letter >= 'a' ? 0.9F : 0.2F});
  }
  return answers;
}

std::vector<v1::Row> Truths(std::string_view letters) {
  std::vector<v1::Row> rows;
  for (const char letter : letters) rows.emplace_back().set_label(std::string(1, letter));
  return rows;
}

// `count` rows that are right at the grid's steps from `first` to `last`.
struct Group {
  int count;
  int first;
  int last;
};

AnswerTable Curve(const std::vector<Group>& groups) {
  const auto at = [&](int step) {
    std::string letters;
    for (const auto& [count, first, last] : groups) {
      letters.append(count, step >= first && step <= last ? 'a' : 'b');
    }
    return Answers(letters);
  };
  AnswerTable table(Truths(std::string(at(0).size(), 'a')), at(Alpha::kGridSteps));
  for (int step = 0; step <= Alpha::kGridSteps; ++step)
    table.AddBlend(Alpha::OnGrid(step), at(step));
  return table;
}

v1::Gate MaxNfr(double limit) {
  v1::Gate gate;
  gate.set_max_nfr(limit);
  return gate;
}

TEST(IntervalTest, MatchesClosedFormsAndThePublishedBound) {
  EXPECT_NEAR(UpperBound(7, 500, 0.95), 0.026, 0.0005);
  EXPECT_EQ(Interval95(0, 20).low(), 0);
  EXPECT_NEAR(Interval95(0, 20).high(), 1 - std::pow(0.025, 1.0 / 20), 1e-9);
  EXPECT_NEAR(Interval95(20, 20).low(), std::pow(0.025, 1.0 / 20), 1e-9);
  EXPECT_EQ(Interval95(20, 20).high(), 1);
}

TEST(CountTest, MatchesAHandWorkedCase) {
  const std::vector<v1::Row> rows = Truths("aaabbc");
  AnswerTable table(rows, Answers("aabbaa"));
  table.AddBlend(Alpha::New(), Answers("abaBba"));
  const v1::Evaluation plain = CountFlipsInDetail(table, 0, 0, rows);
  EXPECT_EQ(plain.negative_flips(), 1);
  EXPECT_EQ(plain.positive_flips(), 2);
  EXPECT_DOUBLE_EQ(plain.negative_flip_rate(), 1.0 / 6);
  EXPECT_DOUBLE_EQ(plain.macro_f1(), (2.0 / 3 + 4.0 / 5 + 0) / 3);
  EXPECT_DOUBLE_EQ(plain.backward_trust_compatibility(), 2.0 / 3);
  EXPECT_DOUBLE_EQ(plain.backward_error_compatibility(), 1.0 / 2);
  EXPECT_EQ(plain.negative_flip_rows(0).row(), 2);

  const v1::Point strict = CountFlips(table, 0, 0.5);
  EXPECT_EQ(strict.negative_flips(), 2);
  EXPECT_EQ(strict.abstentions(), 1);
}

TEST(AnswerTableTest, SurvivesStorageAndRefusesATruncatedCopy) {
  const std::string bytes = Curve({{3, 0, 5}, {2, 9, 20}}).FirstRows(4).Serialize();
  ASSERT_OK_AND_ASSIGN(const AnswerTable read, AnswerTable::Parse(bytes));
  EXPECT_EQ(CountFlips(read, 0, 0).positive_flips(), 3);
  EXPECT_EQ(CountFlips(read, 0, 0).negative_flips(), 1);
  EXPECT_THAT(AnswerTable::Parse(bytes.substr(0, bytes.size() - 3)),
              Fails(absl::StatusCode::kDataLoss, "malformed"));
}

TEST(GateTest, AConfidenceComparesTheBound) {
  const v1::Point point = CountFlips(Curve({{7, 20, 20}, {493, 0, 20}}), 0, 0);
  v1::Gate gate = MaxNfr(0.02);
  EXPECT_TRUE(ApplyGate(gate, point).passed());
  gate.set_confidence(0.95);
  EXPECT_THAT(ApplyGate(gate, point).reasons(), ElementsAre(HasSubstr("1.40% (7 of 500 rows)")));
  EXPECT_THAT(CheckGate(MaxNfr(2)), Fails(absl::StatusCode::kInvalidArgument, "0.02 for 2%"));
}

TEST(ProposalTest, StaysAtTheAnchorUnlessDevShowsOtherwise) {
  // One fix of ten is gone by 0.1, and another by 0.4: within the noise of the target of nine.
  const AnswerTable noisy = Curve({{400, 0, 20}, {1, 0, 1}, {1, 0, 7}, {8, 0, 9}});
  EXPECT_EQ(ProposeAlpha(noisy, {}).column, 8);
  EXPECT_EQ(ProposeAlpha(noisy, {.rule = v1::ALPHA_RULE_THRESHOLD}).column, 7);
  EXPECT_EQ(ProposeAlpha(Curve({{400, 0, 20}, {50, 0, 3}, {50, 0, 15}}), {}).column, 3);
  EXPECT_EQ(ProposeAlpha(Curve({{400, 0, 20}, {100, 0, 15}}), {}).column, 15);
}

TEST(ProposalTest, KeepsWhatIsLiveWhenNewIsNoBetter) {
  const Proposal proposal = ProposeAlpha(Curve({{90, 0, 20}, {5, 0, 10}, {5, 6, 20}}), {});
  EXPECT_EQ(proposal.column, Alpha::kGridSteps);
  EXPECT_FALSE(proposal.improves);
}

TEST(ProposalTest, InDoubtItTakesTheFirstBlendThatGainsButNotWhenNewIsWorse) {
  const AnswerTable tie = Curve({{400, 0, 20}, {7, 0, 5}, {3, 0, 15}, {10, 12, 20}});
  EXPECT_EQ(ProposeAlpha(tie, {}).column, Alpha::kGridSteps);
  const Proposal cautious = ProposeAlpha(tie, {.allow_uncertain_gain = true});
  EXPECT_EQ(cautious.column, 12);
  EXPECT_THAT(cautious.reason, HasSubstr("too small to tell"));
  const AnswerTable worse = Curve({{400, 0, 20}, {3, 0, 15}, {10, 12, 20}});
  EXPECT_EQ(ProposeAlpha(worse, {.allow_uncertain_gain = true}).column, Alpha::kGridSteps);
}

TEST(ProposalTest, ABudgetTakesTheMostAccurateAlphaAndOnlyAlphaOneIsANo) {
  const AnswerTable dev = Curve({{70, 0, 20}, {4, 12, 20}, {1, 20, 20}, {15, 0, 5}, {10, 0, 14}});
  EXPECT_EQ(ProposeAlpha(dev, {.most_accurate = true, .gate = MaxNfr(0.05)}).column, 5);
  EXPECT_EQ(ProposeAlpha(dev, {.most_accurate = true, .gate = MaxNfr(0.01)}).column, 14);
  const Proposal none = ProposeAlpha(dev, {.most_accurate = true, .gate = MaxNfr(0)});
  EXPECT_EQ(none.column, Alpha::kGridSteps);
  EXPECT_FALSE(none.gate->passed());
}

TEST(ProposalTest, UnderAConfidenceTheFirstFailureEndsTheSearch) {
  // From alpha 0.5 down, 6% flip: within the limit as a rate, but not as a bound.
  const AnswerTable dev = Curve({{400, 0, 20}, {30, 11, 20}, {70, 0, 9}});
  v1::Gate gate = MaxNfr(0.065);
  EXPECT_EQ(ProposeAlpha(dev, {.most_accurate = true, .gate = gate}).column, 9);
  gate.set_confidence(0.95);
  EXPECT_FALSE(ProposeAlpha(dev, {.most_accurate = true, .gate = gate}).improves);
}

TEST(ProposalTest, PinsMoveItNoFurtherThanTheyMust) {
  std::vector<int> held(Alpha::kGridSteps + 1);
  std::fill(held.begin(), held.begin() + 12, 1);
  EXPECT_EQ(ProposeAlpha(Curve({{400, 0, 20}, {100, 0, 15}}), {.pins_held = held}).column, 11);
}

TEST(ProposalTest, NoPinIsWorthAnAlphaThatIsWorseThanOld) {
  std::vector<int> held(Alpha::kGridSteps + 1);
  std::fill(held.begin(), held.begin() + 6, 1);
  const AnswerTable dev = Curve({{400, 0, 20}, {50, 10, 20}});
  const Proposal proposal = ProposeAlpha(dev, {.gate = MaxNfr(1), .pins_held = held});
  EXPECT_EQ(proposal.column, Alpha::kGridSteps);
  EXPECT_THAT(proposal.gate->reasons(), ElementsAre(HasSubstr("no better")));
}

TEST(ProposalTest, ItNamesAnAlphaThatHoldsMorePinsAndWhyItWasPassedOver) {
  std::vector<int> held(Alpha::kGridSteps + 1);
  held[19] = 3;
  held[16] = 6;
  const Proposal proposal = ProposeAlpha(Curve({{400, 0, 20}, {50, 18, 20}}), {.pins_held = held});
  EXPECT_EQ(proposal.column, 19);
  EXPECT_THAT(proposal.reason,
              HasSubstr("It holds 3 pins; alpha 0.8 holds 6, but is less accurate than old"));
}

TEST(ProposalTest, TheLiveModelsOwnDevRowsBindItToo) {
  const std::vector<v1::Point> own = CountAllFlips(Curve({{90, 0, 20}, {10, 12, 20}}), 0);
  const AnswerTable dev = Curve({{1000, 0, 20}, {10, 12, 20}, {100, 0, 9}, {100, 0, 15}});
  EXPECT_EQ(ProposeAlpha(dev, {.most_accurate = true, .gate = MaxNfr(0.02)}).column, 9);
  EXPECT_EQ(
      ProposeAlpha(dev, {.most_accurate = true, .gate = MaxNfr(0.02), .live_dev = own}).column, 15);
}

TEST(ProposalTest, NeitherTheRuleNorABudgetNorAPinLeadsIntoABarrier) {
  const AnswerTable dev = Curve({{400, 0, 20}, {100, 0, 15}});
  v1::Barrier barrier;
  barrier.set_low(0.2);
  barrier.set_high(0.9);
  const Proposal by_rule = ProposeAlpha(dev, {.barrier = barrier});
  EXPECT_EQ(by_rule.column, 4);
  EXPECT_THAT(by_rule.reason, HasSubstr("below the loss barrier"));
  EXPECT_EQ(
      ProposeAlpha(dev, {.most_accurate = true, .gate = MaxNfr(1), .barrier = barrier}).column, 4);
  std::vector<int> held(Alpha::kGridSteps + 1);
  held[10] = 1;
  EXPECT_EQ(ProposeAlpha(dev, {.pins_held = held, .barrier = barrier}).column, 4);
}

// `answer(step, row)` is whether the row is right at that step, and its loss.
template <typename Graded>
AnswerTable Losses(int rows, const Graded& answer) {
  const auto at = [&](int step) {
    std::vector<Answer> answers;
    for (int row = 0; row < rows; ++row) {
      const auto [right, loss] = answer(step, row);
      answers.push_back({.label = right ? "a" : "b", .score = 1, .loss = loss});
    }
    return answers;
  };
  AnswerTable table(Truths(std::string(rows, 'a')), at(Alpha::kGridSteps));
  for (int step = 0; step <= Alpha::kGridSteps; ++step)
    table.AddBlend(Alpha::OnGrid(step), at(step));
  return table;
}

TEST(BarrierTest, LostRowsShowItEvenWhereOverConfidentEndsHaveTheHigherLoss) {
  // Nine lost rows are three standard errors, and one is one.
  const auto dip = [](int depth) {
    return Losses(100, [=](int step, int row) {
      return std::pair(row >= depth - 4 * std::abs(step - 8), step % 20 == 0 ? 2.0F : 1.0F);
    });
  };
  EXPECT_FALSE(FindBarrier(dip(8)));
  const v1::Barrier barrier = FindBarrier(dip(9)).value();
  EXPECT_EQ(std::tuple(barrier.low(), barrier.worst_alpha(), barrier.high()),
            std::tuple(0.25, 0.4, 0.55));
  EXPECT_THAT(barrier.summary(), HasSubstr("91.00% and 1.00, where old has 100.00% and 2.00"));
}

TEST(BarrierTest, TheLossShowsItOnlyIfTheRiseIsLargeAndNotFromAFewRows) {
  const auto bump = [](int rows, float by, int wrong_at_ends = 0) {
    return FindBarrier(Losses(100, [=](int step, int row) {
      return std::pair(step == 10 || row >= wrong_at_ends, step == 10 && row < rows ? by : 0.0F);
    }));
  };
  EXPECT_EQ(bump(100, 0.11F).value().low(), 0.45);
  EXPECT_FALSE(bump(100, 0.09F));
  EXPECT_FALSE(bump(3, 20));
  EXPECT_FALSE(bump(100, 0.5F, /*wrong_at_ends=*/1));
}

TEST(BarrierTest, ASlopeBetweenTheEndsOrAFadingLabelIsNone) {
  EXPECT_FALSE(FindBarrier(Losses(100, [](int step, int row) {
    return std::pair(row >= 4 * step, static_cast<float>(step));
  })));
  // Old lacks the label of half of the rows.
  const AnswerTable fading = Losses(100, [](int step, int row) {
    if (row < 50) return std::pair(true, std::optional(0.25F));
    return std::pair(step < 5, step == 20 ? std::nullopt : std::optional(static_cast<float>(step)));
  });
  EXPECT_FALSE(FindBarrier(fading));
  EXPECT_EQ(MeanLosses(fading), std::vector<double>(21, 0.25));
}

TEST(BarrierTest, TheLossThatAddedLabelsBringNextToOldIsNone) {
  EXPECT_FALSE(FindBarrier(Losses(100, [](int step, int /*row*/) {
    return std::pair(true, step == 20 ? 1.0F : 1 + static_cast<float>(step) / 40);
  })));
}

TEST(FadingTest, NamesALabelOnceHalfOfItsAnswersAreGone) {
  v1::Update update;
  v1::AddedLabel& added = *update.add_added_labels();
  added.set_label("new");
  for (int step = 0; step <= Alpha::kGridSteps; ++step) added.add_correct(20 - step);
  EXPECT_THAT(SilencedLabels(update, Alpha::OnGrid(4), Alpha::OnGrid(9)), IsEmpty());
  EXPECT_THAT(SilencedLabels(update, Alpha::OnGrid(4), Alpha::OnGrid(10)), ElementsAre("new"));
  EXPECT_THAT(SilencedLabels(update, Alpha::OnGrid(15), Alpha::OnGrid(12)), IsEmpty());
}

}  // namespace
}  // namespace noflip
