#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "core/arch/architecture.h"
#include "core/checkpoint/blend.h"
#include "core/checkpoint/folder.h"
#include "core/predict/ensemble.h"
#include "core/tasks/classify.h"
#include "tests/backend/torch_device.h"
#include "tests/predict/predictors.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using testing::ElementsAre;
using testing::Field;

// Of every length up to the limit and past it, and too many for one pass.
std::vector<std::string> Texts(uint32_t seed = 1) {
  std::mt19937 random(seed);
  std::vector<std::string> texts;
  for (int i = 0; i < 120; ++i) {
    std::string& text = texts.emplace_back(i * 37 % 50, ' ');
    for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
  }
  return texts;
}

std::vector<Answer> AskAll(const Predictor& predictor) { return Ask(predictor, Texts()); }

class BlendTest : public testing::Test {
 protected:
  PredictorPtr At(double alpha, const Backend& backend = Cpu(2)) const {
    return PredictorOf(BlendWeights(old_, new_, *Alpha::From(alpha)).value(), backend);
  }

  const CheckpointPtr old_ = TinyCheckpoint({"a", "b", "c"}, 1);
  const CheckpointPtr new_ = TinyCheckpoint({"c", "added", "a", "b"}, 2);
};

TEST_F(BlendTest, AlphaOneAnswersExactlyAsOld) {
  EXPECT_THAT(At(1)->labels(), ElementsAre("a", "b", "c"));
  EXPECT_TRUE(AskAll(*At(1)) == AskAll(*PredictorOf(old_)));
  EXPECT_FALSE(AskAll(*At(0.999)) == AskAll(*PredictorOf(old_)));
}

TEST_F(BlendTest, AlphaZeroAnswersExactlyAsNew) {
  EXPECT_TRUE(AskAll(*At(0)) == AskAll(*PredictorOf(new_)));
}

TEST_F(BlendTest, AnswersExactlyAsItsSavedFolder) {
  ASSERT_OK_AND_ASSIGN(const CheckpointPtr blend, BlendCheckpoints(old_, new_, *Alpha::From(0.37)));
  ASSERT_OK_AND_ASSIGN(const CheckpointPtr saved, ReadTrained(WriteFolder(*blend).value()));
  EXPECT_TRUE(AskAll(*At(0.37)) == AskAll(*PredictorOf(saved)));
}

TEST_F(BlendTest, AnAnswerDependsOnNeitherItsBatchNorTheThreads) {
  const std::vector<Answer> together = AskAll(*At(0.4, Cpu(3)));
  const auto blend = At(0.4, Cpu(1));
  for (size_t i = 0; const std::string& text : Texts()) {
    EXPECT_TRUE(Ask(*blend, {text})[0] == together[i++]) << text;
  }
}

TEST_F(BlendTest, AnswersAlikeOnManyThreadsAndWithinAYield) {
  const auto blend = At(0.4);
  const std::vector<Answer> expected = AskAll(*blend);
  const std::jthread other([&] { EXPECT_TRUE(AskAll(*blend) == expected); });
  int yields = 0;
  const auto interrupt = [&] {
    ++yields;
    EXPECT_TRUE(AskAll(*blend) == expected);
  };
  EXPECT_TRUE(Ask(*blend, {Texts()[1]}, {.top_k = 10}, interrupt)[0] == expected[1]);
  EXPECT_GE(yields, 6 * TinyConfig().Int(kLayers));
}

TEST_F(BlendTest, SaysWhenATextIsPastTheLimit) {
  const int limit = old_->max_tokens() - 2;
  EXPECT_THAT(Ask(*At(0.4), {std::string(limit, 'a'), std::string(limit + 1, 'a')}),
              ElementsAre(Field(&Answer::truncated, false), Field(&Answer::truncated, true)));
  EXPECT_TRUE(Ask(*At(0.4), {}).empty());
}

TEST_F(BlendTest, OwnsAllButTheEmbeddingTables) {
  const Config config = TinyConfig();
  const int tables =
      (config.Int(kVocabularySize) + config.Int(kPositions) + config.Int(kTokenTypes)) *
      config.Int(kHiddenSize);
  EXPECT_EQ(At(0.4)->bytes(), (new_->parameters() - tables) * sizeof(float));
}

TEST_F(BlendTest, RefusesAnotherModelsIds) {
  const Encoding foreign = {.ids = {2, TinyConfig().Int(kVocabularySize), 3}};
  EXPECT_THAT(At(0.4)->Run(std::array{&foreign}, {}, {}),
              Fails(absl::StatusCode::kInvalidArgument, "not encoded for this model"));
}

TEST(BackendsTest, AgreeOnEveryArchitectureAndTask) {
  const std::unique_ptr<const Backend> torch = MakeTorchBackend(TorchDevice());
  const std::vector<std::string> texts = {"", "a", "wake me at seven", std::string(90, 'x')};
  const std::vector<std::string_view> views(texts.begin(), texts.end());
  for (const Architecture& architecture : Architectures()) {
    for (const Task* task : Tasks()) {
      SCOPED_TRACE(absl::StrCat(architecture.model_type, " ", task->traits().name));
      Config config = ForTask(TinyConfig(), *task);
      config.architecture = &architecture;
      const CheckpointPtr checkpoint = TinyCheckpoint({"IN:A", "IN:B", "SL:X"}, 7, config);
      const ModelPredictor tuned(checkpoint, Cpu(2));
      const ModelPredictor reference(checkpoint, *torch);
      const std::vector<Answer> answers = Ask(tuned, texts);
      const std::vector<Answer> expected = Ask(reference, texts);
      const auto means = tuned.Embed(views, {}).value();
      const auto expected_means = reference.Embed(views, {}).value();
      for (size_t i = 0; i < texts.size(); ++i) {
        EXPECT_EQ(answers[i].label, expected[i].label);
        EXPECT_NEAR(answers[i].score, expected[i].score, 1e-4);
        EXPECT_THAT(means[i], testing::Pointwise(testing::FloatNear(1e-4F), expected_means[i]));
      }
    }
  }
}

TEST_F(BlendTest, HalfPrecisionOnLibTorchIsCloseToFullPrecision) {
  const std::vector<std::string> text = {"wake me at seven"};
  const float full = Ask(*At(0.4), text)[0].score;
  for (const DType precision : {DType::kBFloat16, DType::kFloat16}) {
    const std::unique_ptr<const Backend> torch = MakeTorchBackend(TorchDevice(), 1, precision);
    const PredictorPtr half = At(0.4, *torch);
    EXPECT_NEAR(Ask(*half, text)[0].score, full, 0.02);
    EXPECT_LT(half->bytes(), At(0.4)->bytes() * 0.6);
  }
}

TEST_F(BlendTest, AnEnsembleMixesProbabilitiesByLabelName) {
  const std::vector<std::string> text = {"wake me at seven"};
  std::map<std::string, double> mixed;
  for (const auto& [checkpoint, weight] : {std::pair{old_, 0.25}, std::pair{new_, 0.75}}) {
    const Answer own = Ask(*PredictorOf(checkpoint), text)[0];
    for (const auto& [label, score] : own.top) mixed[label] += weight * score;
  }
  const Ensemble ensemble({{PredictorOf(old_), 0.25}, {PredictorOf(new_), 0.75}});
  const Answer answer =
      Ask(ensemble, text, {.distribution = AnswerOptions::Distribution::kProbabilities})[0];
  ASSERT_THAT(ensemble.labels(), ElementsAre("a", "added", "b", "c"));
  for (size_t i = 0; i < mixed.size(); ++i)
    EXPECT_NEAR(answer.distribution[i], mixed[ensemble.labels()[i]], 1e-6);
  EXPECT_EQ(answer.label, std::ranges::max_element(mixed, {}, [](const auto& entry) {
                            return entry.second;
                          })->first);
}

TEST(ClassifierTest, RanksLabelsByProbabilityAndTiesByPlace) {
  const std::vector<float> logits = {0, std::log(2.0F), std::log(2.0F)};
  const std::vector<std::string> labels = {"a", "b", "c"};
  const Answer answer = DecodeLabel(logits, labels, {.top_k = 2});
  EXPECT_EQ(answer.label, "b");
  EXPECT_FLOAT_EQ(answer.score, 0.4F);
  EXPECT_THAT(answer.top,
              ElementsAre(ScoredLabel{"b", answer.score}, ScoredLabel{"c", answer.score}));
  EXPECT_TRUE(DecodeLabel(logits, labels, {.top_k = 0}).top.empty());
}

}  // namespace
}  // namespace noflip
