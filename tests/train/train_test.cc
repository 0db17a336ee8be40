#include <gmock/gmock.h>

#include <thread>

#include "core/checkpoint/folder.h"
#include "core/train/batches.h"
#include "core/train/callback.h"
#include "core/train/examples.h"
#include "core/train/fisher.h"
#include "core/train/label_words.h"
#include "core/train/random.h"
#include "core/train/trainer.h"
#include "tests/checkpoint/tiny_checkpoint.h"
#include "tests/predict/predictors.h"
#include "tests/support/status.h"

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

double Accuracy(const CheckpointPtr& checkpoint, const std::vector<Example>& examples) {
  const PredictorPtr predictor = PredictorOf(checkpoint);
  double right = 0;
  for (const Example& example : examples)
    right += Ask(*predictor, {example.text})[0].label == example.label;
  return right / static_cast<double>(examples.size());
}

std::string BytesOf(const absl::StatusOr<CheckpointPtr>& checkpoint) {
  return std::string(WriteFolder(*checkpoint.value()).value().at("model.safetensors").view());
}

class TrainTest : public testing::TestWithParam<const char*> {
 protected:
  absl::StatusOr<CheckpointPtr> Run(const TrainHooks& hooks = {}, int threads = 2) const {
    return Train(start_, labels_, examples_, recipe_, Cpu(threads), hooks);
  }

  std::vector<std::string> labels_ = {"a", "b", "c"};
  CheckpointPtr start_ = TinyCheckpoint({});
  std::vector<Example> examples_ = Examples(labels_, 50);
  Recipe recipe_ = {GetParam(), 4, 1e-3, 1e-2};  // 16 steps.
};

INSTANTIATE_TEST_SUITE_P(Methods, TrainTest, testing::Values("finetune", "varied"));

TEST_P(TrainTest, DefaultsLearnFromFewRowsAndThenAnAddedLabel) {
  recipe_ = FirstRecipe(start_->config(), examples_.size());
  ASSERT_OK_AND_ASSIGN(start_, Run());
  EXPECT_GT(Accuracy(start_, Examples(labels_, 100, 2)), 0.9);

  labels_.emplace_back("d");
  examples_ = Examples(labels_, 80);
  recipe_ = DefaultRecipe(**FindMethod(GetParam()), start_->config(), examples_.size(), true);
  ASSERT_OK_AND_ASSIGN(const CheckpointPtr updated, Run());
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
  const PredictorPtr live = PredictorOf(TinyCheckpoint(labels_), Cpu(2));
  const std::vector<Answer> expected = Ask(*live, {"wake me at seven"});
  const std::jthread requests([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) ASSERT_TRUE(Ask(*live, {"wake me at seven"}) == expected);
  });
  int yields = 0;
  const auto trained =
      Train(start_, labels_, examples_, recipe_, Cpu(2), {.yield = [&] { ++yields; }});
  EXPECT_TRUE(BytesOf(trained) == BytesOf(Run()));
  EXPECT_GE(yields, 16 * 3 * 6 * TinyConfig().Int(kLayers));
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
  start_ = TinyCheckpoint({"b", "a"});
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
  const CheckpointPtr old = TinyCheckpoint({"a", "b"});
  const std::vector<std::string> labels = {"a", "b", "c"};
  const std::vector<std::string_view> texts = {"a s", "b t u", "v"};
  const AuxiliaryInputs auxiliary = {MeasureFisher(old, texts, Cpu(2), {}).value(), texts,
                                     TinyCheckpoint(labels)};
  Recipe recipe = DefaultRecipe(**FindMethod(GetParam()), old->config(), 30, true);
  recipe.epochs = 3;
  const auto train = [&](const TrainHooks& hooks) {
    return BytesOf(Train(old, labels, Examples(labels, 30), recipe, Cpu(2), hooks, auxiliary));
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
  const CheckpointPtr old = TinyCheckpoint({"a", "b"});
  const Kernels* kernels = &Cpu().kernels();
  // Row r is made of the token 5 + r alone, and has the label r % 2. The last is empty.
  std::vector<EncodedExample> examples;
  for (int row = 0; row < 9; ++row) {
    std::vector<int32_t> ids(row < 8 ? 12 : 2, 5 + row);
    ids.front() = 1;
    ids.back() = 2;
    examples.push_back({{ids}, {{Action::kLabel, row % 2}}});
  }
  Trainer trainer(old, old->labels(), examples, 0, *kernels);
  const Recipe recipe;
  const AuxiliaryInputs auxiliary;
  const TrainHooks hooks;
  const TrainerState state = {old, recipe, auxiliary, trainer, examples, Cpu(), hooks};
  ASSERT_OK_AND_ASSIGN(const auto callback, FindMethod("varied").value()->callback(state));
  constexpr int kSteps = 500;
  double tokens = 0;
  double foreign = 0;
  for (int step = 0; step < kSteps; ++step) {
    std::vector<EncodedExample> batch = examples;
    callback->BeforeForward(step, batch);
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
  const std::vector<Example> rows = FindMethod("varied").value()->extra_examples(
      std::vector<Example>{
          {"Stop", "pause"}, {"halt", "stop"}, {"wait", "pause"}, {"go", "7"}, {"on", "resume"}},
      std::vector<std::string_view>{"Resume"});
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].text + " " + rows[0].label, "pause pause");
}

TEST(BatchesTest, UnlabelledExamplesJoinEachBatchInTurn) {
  std::vector<EncodedExample> examples(8 + 20);
  for (int i = 0; i < std::ssize(examples); ++i) examples[i].text.ids = {i};
  const Recipe recipe = {.epochs = 2, .batch_size = 4};
  Batches batches(examples, 8, recipe);
  ASSERT_EQ(batches.steps(), 4);
  EXPECT_EQ(Batches::RoomForUnlabelled(8, recipe), 24);
  std::vector<int> uses(examples.size());
  for (int step = 0; step < 4; ++step) {
    EXPECT_EQ(batches.At(step).size(), 4 + 6);
    for (const EncodedExample& example : batches.At(step)) ++uses[example.text.ids[0]];
  }
  std::vector<int> expected(8 + 4, 2);
  expected.resize(examples.size(), 1);
  EXPECT_EQ(uses, expected);
}

// Transformers checks the gradients without dropout. With it, a finite difference does.
TEST(TrainerTest, GradientUnderDropoutIsTheDerivativeOfTheLoss) {
  const CheckpointPtr checkpoint = TinyCheckpoint({"a", "b", "c"});
  const Kernels* kernels = &Cpu().kernels();
  ASSERT_OK_AND_ASSIGN(const auto examples,
                       EncodeExamples(*checkpoint, HeadsOf(checkpoint->labels()),
                                      Examples(checkpoint->labels(), 9)));
  Trainer trainer(checkpoint, checkpoint->labels(), examples, 0, *kernels);
  const auto loss = [&](int step) {
    return trainer.ComputeGradients(examples, RandomFor(0, RandomStream::kDropout, step), {});
  };
  EXPECT_NE(loss(1), loss(0));
  loss(0);
  const TrainableTensor words = trainer.trainables()[0];
  const double derivative = std::sqrt(kernels->SumOfSquares({&words.gradient, 1}));
  const auto loss_after_moving = [&](double distance) {
    for (int64_t i = 0; i < words.weight.size(); ++i) {
      words.weight.floats()[i] +=
          static_cast<float>(distance * words.gradient.floats()[i] / derivative);
    }
    return loss(0);
  };
  const double ahead = loss_after_moving(0.002);
  EXPECT_NEAR((ahead - loss_after_moving(-0.004)) / 0.004, derivative, 0.005 * derivative);
}

TEST(RecipeTest, FewRowsGetMoreEpochsAndManyFewer) {
  const CheckpointPtr base = TinyCheckpoint({});
  EXPECT_EQ(FirstRecipe(base->config(), 250).epochs, 2 * FirstRecipe(base->config(), 1000).epochs);
  EXPECT_EQ(FirstRecipe(base->config(), 0).epochs, 50);
  EXPECT_EQ(FirstRecipe(base->config(), 1'000'000).epochs, 3);
}

}  // namespace
}  // namespace noflip
