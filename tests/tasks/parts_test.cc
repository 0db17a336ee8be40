#include <gmock/gmock.h>

#include "core/data/parts_format.h"
#include "core/tasks/task.h"

namespace noflip {
namespace {

Answer Preferring(const Task& task, const std::vector<std::string>& outputs, Answer answer,
                  Parts preferred, double bonus) {
  const auto is_guarded = [](const std::string& label) { return label != "new"; };
  task.Prefer({std::move(preferred), is_guarded, bonus}, LabelMap(outputs), answer);
  return answer;
}

TEST(MultiLabelTest, EachLabelIsKeptIfItsLogitIsWithinTheBonus) {
  const Task& task = TaskForAnswer(R"({"labels":[]})");
  // Their logits are -0.41, 0.85, -2.2 and 0.04.
  const Answer unsure{.distribution = {0.4F, 0.7F, 0.1F, 0.51F}};
  const auto with = [&](double bonus) {
    return Preferring(task, {"a", "b", "c", "new"}, unsure, {{.label = "a"}, {.label = "c"}}, bonus)
        .label;
  };
  EXPECT_EQ(with(0.3), R"({"labels":["b","new"]})");
  EXPECT_EQ(with(0.5), R"({"labels":["a","b","new"]})");
  EXPECT_EQ(with(1), R"({"labels":["a","new"]})");
  EXPECT_EQ(with(3), R"({"labels":["a","c","new"]})");
}

TEST(MultiLabelTest, AThresholdMovesOnlyAsFarAsManyRowsShow) {
  std::vector<Answer> answers;
  std::vector<std::string_view> truths;
  for (int row = 0; row < 200; ++row) {
    // "shy" is always under 0. "rare" is too, but on one row. "fine" leaves no room below 0.
    const bool even = row % 2 == 0;
    answers.push_back(
        {.distribution = {even ? -0.9F : -5, row == 1 ? -3.0F : -5, even ? 2 : -0.1F}});
    truths.emplace_back(even       ? R"({"labels":["fine","shy"]})"
                        : row == 1 ? R"({"labels":["rare"]})"
                                   : R"({"labels":[]})");
  }
  const std::vector<std::string> labels = {"shy", "rare", "fine"};
  const std::vector<float> thresholds =
      TaskForAnswer(truths[0]).FitThresholds(LabelMap(labels), answers, truths);
  EXPECT_THAT(thresholds, testing::ElementsAre(-1, -1, 0));
}

TEST(TaggerTest, AnEntityIsKeptWholeOrNotAtAll) {
  const Task& task = TaskForAnswer(R"({"entities":[]})");
  // Alone it tags the second word as X, and the third as new. Old's tags cost 0.41 and 1.39 logits.
  const Answer own{
      .distribution = {0.6F, 0.4F, 0, 0, /**/ 0, 0.8F, 0.2F, 0, /**/ 0.49F, 0, 0, 0.51F},
      .words = {{0, 3}, {4, 8}, {9, 12}}};
  const auto with = [&](double bonus) {
    return Preferring(task, {"O", "B-X", "I-X", "B-new"}, own, {{0, 8, "X"}}, bonus).label;
  };
  EXPECT_EQ(with(1.7), R"({"entities":[[4,8,"X"],[9,12,"new"]]})");
  EXPECT_EQ(with(1.9), R"({"entities":[[0,8,"X"],[9,12,"new"]]})");
}

}  // namespace
}  // namespace noflip
