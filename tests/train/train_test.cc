#include "core/train/train.h"

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "core/model/blend.h"
#include "core/train/batches.h"
#include "core/train/fisher.h"
#include "core/train/label_words.h"
#include "core/train/technique.h"
#include "core/weights/folder.h"
#include "tests/support/status.h"
#include "tests/weights/tiny_network.h"

namespace noflip {
namespace {

using absl::StatusCode;

// Each text has its label's letter somewhere among others.
std::vector<Example> Examples(const std::vector<std::string>& labels, int count, int seed = 1) {
  std::mt19937 random(seed);
  std::vector<Example> examples;
  for (int i = 0; i < count; ++i) {
    std::string text(1 + random() % 4, ' ');
    for (char& letter : text) letter = static_cast<char>('s' + random() % 8);
    const std::string& label = labels[i % labels.size()];
    examples.push_back({text.insert(random() % text.size(), " " + label + " "), label});
  }
  return examples;
}

double Accuracy(const NetworkPtr& network, const std::vector<Example>& examples) {
  const auto blend =
      Blend::Prepare(network, network, Alpha::New(), *Device::Open("cpu", 1)).value();
  double right = 0;
  for (const Example& example : examples) {
    const Encoding text = blend->Encode(example.text);
    right += blend->Run(std::array{&text}, 0).value()[0].label == example.label;
  }
  return right / static_cast<double>(examples.size());
}

std::string BytesOf(const absl::StatusOr<NetworkPtr>& network) {
  return std::string(WriteFolder(*network.value()).value().at("model.safetensors").view());
}

class TrainTest : public testing::TestWithParam<const char*> {
 protected:
  absl::StatusOr<NetworkPtr> Run(const TrainHooks& hooks = {}, int threads = 2) const {
    return Train(start_, labels_, examples_, recipe_, *Device::Open("cpu", threads), hooks);
  }

  std::vector<std::string> labels_ = {"a", "b", "c"};
  NetworkPtr start_ = TinyNetwork({});
  std::vector<Example> examples_ = Examples(labels_, 50);
  Recipe recipe_ = {GetParam(), 4, 1e-3, 1e-2};  // 16 steps.
};

INSTANTIATE_TEST_SUITE_P(Methods, TrainTest, testing::Values("finetune", "averaged"));

TEST_P(TrainTest, DefaultsLearnFromFewRowsAndThenAnAddedLabel) {
  recipe_ = FirstRecipe(start_->config(), examples_.size());
  ASSERT_OK_AND_ASSIGN(start_, Run());
  EXPECT_GT(Accuracy(start_, Examples(labels_, 100, 2)), 0.9);

  labels_.emplace_back("d");
  examples_ = Examples(labels_, 80);
  recipe_ = DefaultRecipe(**FindMethod(GetParam()), start_->config(), examples_.size(), true);
  ASSERT_OK_AND_ASSIGN(const NetworkPtr updated, Run());
  EXPECT_GT(Accuracy(updated, Examples(labels_, 100, 2)), 0.9);
  for (const char* name : {"head.out.weight", "head.out.bias"}) {
    const std::span<const float> before = start_->weights().at(name).values();
    EXPECT_EQ(ValuesOf(updated->weights().at(name).values().first(before.size())),
              ValuesOf(before));
  }
}

TEST_P(TrainTest, TheSeedDecidesTheBitsAndTheThreadsDoNot) {
  const std::string first = BytesOf(Run({}, 1));
  EXPECT_TRUE(BytesOf(Run({}, 3)) == first);
  ++recipe_.seed;
  EXPECT_FALSE(BytesOf(Run()) == first);
}

TEST_P(TrainTest, ResumesFromAnyStepToTheSameBits) {
  std::vector<Bytes> states;
  const std::string whole = BytesOf(Run({.should_save = [] { return true; },
                                         .save =
                                             [&](Bytes state) {
                                               states.push_back(std::move(state));
                                               return absl::OkStatus();
                                             }}));
  ASSERT_EQ(states.size(), 15);
  // The step that a run starts from, where it ends in the same bits as `whole` does.
  const auto resumed_at = [&](const Bytes& state) {
    std::vector<int64_t> reports;
    const auto progress = [&](int64_t done, int64_t) {
      reports.push_back(done);
      return absl::OkStatus();
    };
    return BytesOf(Run({.progress = progress, .resume = state})) == whole ? reports[0] : -1;
  };
  for (const int done : {1, 4, 7, 15}) EXPECT_EQ(resumed_at(states[done - 1]), done);

  std::string damaged(states[6].view());
  damaged[damaged.size() / 2] ^= 1;
  EXPECT_EQ(resumed_at(Bytes(damaged)), 0);
  EXPECT_EQ(resumed_at(Bytes(damaged.substr(0, 100))), 0);
  examples_[0].label = "b";
  EXPECT_TRUE(BytesOf(Run({.resume = states[6]})) == BytesOf(Run()));
}

TEST_P(TrainTest, IsUnchangedByRequestsOnTheSameDevice) {
  ASSERT_OK_AND_ASSIGN(const Device device, Device::Open("cpu", 2));
  const NetworkPtr live = TinyNetwork(labels_);
  ASSERT_OK_AND_ASSIGN(const auto blend, Blend::Prepare(live, live, Alpha::New(), device));
  const Encoding text = blend->Encode("wake me at seven");
  const std::vector<Answer> expected = blend->Run(std::array{&text}, 3).value();
  const std::jthread requests([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) ASSERT_TRUE(*blend->Run(std::array{&text}, 3) == expected);
  });
  int yields = 0;
  const auto trained =
      Train(start_, labels_, examples_, recipe_, device, {.yield = [&] { ++yields; }});
  EXPECT_TRUE(BytesOf(trained) == BytesOf(Run()));
  EXPECT_GE(yields, 16 * 3 * 6 * TinyConfig().layers);
}

TEST_P(TrainTest, AHooksErrorEndsIt) {
  const auto cancel = [](auto&&...) { return absl::CancelledError("stop"); };
  EXPECT_THAT(Run({.progress = cancel}), Fails(StatusCode::kCancelled, "stop"));
  EXPECT_THAT(Run({.should_save = [] { return true; }, .save = cancel}),
              Fails(StatusCode::kCancelled, "stop"));
}

TEST_P(TrainTest, FailsWhenItDiverges) {
  for (const double rate : {100.0, 1e30}) {
    recipe_.learning_rate = recipe_.head_learning_rate = rate;
    EXPECT_THAT(Run(), Fails(StatusCode::kFailedPrecondition, "training diverged at step"));
  }
}

TEST_P(TrainTest, RefusesBadInputs) {
  const auto refused = [](const char* words) { return Fails(StatusCode::kInvalidArgument, words); };
  examples_[1].weight = NAN;
  EXPECT_THAT(Run(), refused("must be 0 or more"));
  examples_[0].label = "z";
  EXPECT_THAT(Run(), refused("the label \"z\""));
  examples_.clear();
  EXPECT_THAT(Run(), refused("no rows"));
  start_ = TinyNetwork({"b", "a"});
  EXPECT_THAT(Run(), refused("begin with the checkpoint's own"));
  labels_ = {"a"};
  EXPECT_THAT(Run(), refused("at least two labels"));
  recipe_.learning_rate = -1;
  EXPECT_THAT(Run(), refused("learning rate"));
  recipe_.batch_size = 0;
  EXPECT_THAT(Run(), refused("batch size"));
  EXPECT_THAT(FindMethod("sgd"), refused("unknown method \"sgd\"; use "));
}

class UpdateMethodTest : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Methods, UpdateMethodTest,
                         testing::Values("varied", "prior-wd", "mixout", "ewc", "distill", "bitfit",
                                         "ia3"));

TEST_P(UpdateMethodTest, ResumesToTheSameBitsWhileItAddsALabelAndSelfTrains) {
  const NetworkPtr old = TinyNetwork({"a", "b"});
  const std::vector<std::string> labels = {"a", "b", "c"};
  const std::vector<std::string_view> texts = {"a s", "b t u", "v"};
  ASSERT_OK_AND_ASSIGN(const Device device, Device::Open("cpu", 2));
  const Guidance guidance = {MeasureFisher(old, texts, device, {}).value(), texts,
                             TinyNetwork(labels)};
  Recipe recipe = DefaultRecipe(**FindMethod(GetParam()), old->config(), 30, true);
  recipe.epochs = 3;
  const auto train = [&](const TrainHooks& hooks) {
    return BytesOf(Train(old, labels, Examples(labels, 30), recipe, device, hooks, guidance));
  };
  std::vector<Bytes> states;
  const auto save = [&](Bytes state) {
    states.push_back(std::move(state));
    return absl::OkStatus();
  };
  const std::string whole = train({.should_save = [] { return true; }, .save = save});
  int reports = 0;
  const auto count = [&](int64_t, int64_t) {
    ++reports;
    return absl::OkStatus();
  };
  EXPECT_TRUE(train({.progress = count, .resume = states.at(2)}) == whole);
  EXPECT_EQ(reports, 4);
}

TEST(VariedTest, SplicesWithinALabelAndOmitsItsShareOfTokens) {
  const NetworkPtr old = TinyNetwork({"a", "b"});
  const auto kernels = MakeCpuKernels(1);
  // Row r is made of the token 5 + r alone, and has the label r % 2. The last is empty.
  std::vector<Lesson> lessons;
  for (int row = 0; row < 9; ++row) {
    std::vector<int32_t> ids(row < 8 ? 12 : 2, 5 + row);
    ids.front() = 1;
    ids.back() = 2;
    lessons.push_back({{ids}, {{Move::kLabel, row % 2}}});
  }
  Learner learner(old, old->labels(), lessons, 0, *kernels);
  const Recipe recipe;
  const Guidance guidance;
  const TrainHooks hooks;
  ASSERT_OK_AND_ASSIGN(const auto technique, kVaried.technique({old, recipe, guidance, learner,
                                                                lessons, *kernels, hooks}));
  constexpr int kSteps = 500;
  double tokens = 0;
  double foreign = 0;
  for (int step = 0; step < kSteps; ++step) {
    std::vector<Lesson> batch = lessons;
    technique->BeforeForward(step, batch);
    for (int row = 0; row < 9; ++row) {
      const std::vector<int32_t>& ids = batch[row].text.ids;
      ASSERT_TRUE(ids.front() == 1 && ids.back() == 2 && ids.size() <= 12);
      for (const int32_t id : std::span(ids).subspan(1, ids.size() - 2)) {
        ASSERT_EQ((id - 5) % 2, row % 2);
        ++tokens;
        foreign += id != 5 + row;
      }
    }
  }
  EXPECT_NEAR(tokens / (kSteps * 80), 0.85, 0.01);
  EXPECT_NEAR(foreign / tokens, 0.3 * 0.5 * 3 / 4, 0.015);
}

TEST(VariedTest, ALabelsNameIsARowUnlessItSaysNothingOrIsOneAlready) {
  EXPECT_EQ(WordsOfLabel("IN:card_arrival"), "in card arrival");
  EXPECT_EQ(WordsOfLabel("BookFlight2"), "book flight2");
  EXPECT_EQ(WordsOfLabel("Sci/Tech"), "sci tech");
  EXPECT_EQ(WordsOfLabel("météo"), "météo");
  for (const char* name : {"17", "B2", "LABEL_3", "class 4", "--"})
    EXPECT_EQ(WordsOfLabel(name), "");
  const std::vector<Example> rows = kVaried.further_examples(
      std::vector<Example>{
          {"Stop", "pause"}, {"halt", "stop"}, {"wait", "pause"}, {"go", "7"}, {"on", "resume"}},
      std::vector<std::string_view>{"Resume"});
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].text + " " + rows[0].label, "pause pause");
}

TEST(BatchesTest, UnlabelledLessonsJoinEachBatchInTurn) {
  std::vector<Lesson> lessons(8 + 20);
  for (int i = 0; i < std::ssize(lessons); ++i) lessons[i].text.ids = {i};
  const Recipe recipe = {.epochs = 2, .batch_size = 4};
  Batches batches(lessons, 8, recipe);
  ASSERT_EQ(batches.steps(), 4);
  EXPECT_EQ(Batches::RoomForUnlabelled(8, recipe), 24);
  std::vector<int> uses(lessons.size());
  for (int step = 0; step < 4; ++step) {
    EXPECT_EQ(batches.At(step).size(), 4 + 6);
    for (const Lesson& lesson : batches.At(step)) ++uses[lesson.text.ids[0]];
  }
  std::vector<int> expected(8 + 4, 2);
  expected.resize(lessons.size(), 1);
  EXPECT_EQ(uses, expected);
}

// Transformers checks the gradients without dropout. With it, a finite difference does.
TEST(LearnerTest, GradientUnderDropoutIsTheSlopeOfTheLoss) {
  const NetworkPtr network = TinyNetwork({"a", "b", "c"});
  const auto kernels = MakeCpuKernels(1);
  ASSERT_OK_AND_ASSIGN(const auto lessons, EncodeExamples(*network, HeadsOf(network->labels()),
                                                          Examples(network->labels(), 9)));
  Learner learner(network, network->labels(), lessons, 0, *kernels);
  const auto loss = [&](int step) {
    return learner.ComputeGradients(lessons, RandomFor(0, Draw::kDropout, step), {});
  };
  EXPECT_NE(loss(1), loss(0));
  loss(0);
  const Trainable words = learner.trainables()[0];
  const double slope = std::sqrt(kernels->SumOfSquares({&words.gradient, 1}));
  const auto loss_after_moving = [&](double distance) {
    for (int64_t i = 0; i < words.weight.size(); ++i) {
      words.weight.data[i] += static_cast<float>(distance * words.gradient.data[i] / slope);
    }
    return loss(0);
  };
  const double ahead = loss_after_moving(0.002);
  EXPECT_NEAR((ahead - loss_after_moving(-0.004)) / 0.004, slope, 0.005 * slope);
}

TEST(RecipeTest, FewRowsGetMoreEpochsAndManyFewer) {
  const NetworkPtr base = TinyNetwork({});
  EXPECT_EQ(FirstRecipe(base->config(), 250).epochs, 2 * FirstRecipe(base->config(), 1000).epochs);
  EXPECT_EQ(FirstRecipe(base->config(), 0).epochs, 50);
  EXPECT_EQ(FirstRecipe(base->config(), 1'000'000).epochs, 3);
}

}  // namespace
}  // namespace noflip
