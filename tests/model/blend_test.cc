#include "core/model/blend.h"

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "core/model/classifier.h"
#include "core/weights/blend.h"
#include "core/weights/folder.h"
#include "tests/support/status.h"
#include "tests/weights/tiny_network.h"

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

std::vector<Answer> Ask(const Blend& blend, const std::vector<std::string>& texts = Texts(),
                        const std::function<void()>& yield = {}) {
  std::vector<Encoding> encodings(texts.size());
  std::vector<const Encoding*> pointers;
  for (size_t i = 0; i < texts.size(); ++i) {
    encodings[i] = blend.Encode(texts[i]);
    pointers.push_back(&encodings[i]);
  }
  return blend.Run(pointers, 10, yield).value();
}

class BlendTest : public testing::Test {
 protected:
  std::shared_ptr<const Blend> At(double alpha, int threads = 2) const {
    return Blend::Prepare(old_, new_, *Alpha::From(alpha), *Device::Open("cpu", threads)).value();
  }
  static std::shared_ptr<const Blend> Alone(const NetworkPtr& network) {
    return Blend::Prepare(network, network, Alpha::New(), *Device::Open("cpu", 1)).value();
  }

  const NetworkPtr old_ = TinyNetwork({"a", "b", "c"}, 1);
  const NetworkPtr new_ = TinyNetwork({"c", "added", "a", "b"}, 2);
};

TEST_F(BlendTest, AlphaOneAnswersExactlyAsOld) {
  EXPECT_THAT(At(1)->labels(), ElementsAre("a", "b", "c"));
  EXPECT_TRUE(Ask(*At(1)) == Ask(*Alone(old_)));
  EXPECT_FALSE(Ask(*At(0.999)) == Ask(*Alone(old_)));
}

TEST_F(BlendTest, AlphaZeroAnswersExactlyAsNew) { EXPECT_TRUE(Ask(*At(0)) == Ask(*Alone(new_))); }

TEST_F(BlendTest, AnswersExactlyAsItsSavedFolder) {
  ASSERT_OK_AND_ASSIGN(const NetworkPtr blend, BlendNetworks(old_, new_, *Alpha::From(0.37)));
  ASSERT_OK_AND_ASSIGN(const NetworkPtr saved, ReadTrained(WriteFolder(*blend).value()));
  EXPECT_TRUE(Ask(*At(0.37)) == Ask(*Alone(saved)));
}

TEST_F(BlendTest, AnAnswerDependsOnNeitherItsBatchNorTheThreads) {
  const std::vector<Answer> together = Ask(*At(0.4, 3));
  const auto blend = At(0.4, 1);
  for (size_t i = 0; const std::string& text : Texts()) {
    EXPECT_TRUE(Ask(*blend, {text})[0] == together[i++]) << text;
  }
}

TEST_F(BlendTest, AnswersAlikeOnManyThreadsAndWithinAYield) {
  const auto blend = At(0.4);
  const std::vector<Answer> expected = Ask(*blend);
  const std::jthread other([&] { EXPECT_TRUE(Ask(*blend) == expected); });
  int yields = 0;
  const auto interrupt = [&] {
    ++yields;
    EXPECT_TRUE(Ask(*blend) == expected);
  };
  EXPECT_TRUE(Ask(*blend, {Texts()[1]}, interrupt)[0] == expected[1]);
  EXPECT_GE(yields, 6 * TinyConfig().layers);
}

TEST_F(BlendTest, SaysWhenATextIsPastTheLimit) {
  const int limit = old_->max_tokens() - 2;
  EXPECT_THAT(Ask(*At(0.4), {std::string(limit, 'a'), std::string(limit + 1, 'a')}),
              ElementsAre(Field(&Answer::truncated, false), Field(&Answer::truncated, true)));
  EXPECT_TRUE(Ask(*At(0.4), {}).empty());
}

TEST_F(BlendTest, OwnsAllButTheEmbeddingTables) {
  const Config config = TinyConfig();
  const int tables = (config.vocabulary + config.positions + config.token_types) * config.hidden;
  EXPECT_EQ(At(0.4)->bytes(), (new_->parameters() - tables) * sizeof(float));
}

TEST_F(BlendTest, RefusesAnotherModelsIds) {
  const Encoding foreign = {.ids = {2, TinyConfig().vocabulary, 3}};
  EXPECT_THAT(At(0.4)->Run(std::array{&foreign}, 0),
              Fails(absl::StatusCode::kInvalidArgument, "not encoded for this model"));
}

TEST(ClassifierTest, RanksLabelsByProbabilityAndTiesByPlace) {
  const std::vector<float> logits = {0, std::log(2.0F), std::log(2.0F)};
  const std::vector<std::string> labels = {"a", "b", "c"};
  const Answer answer = DecodeLabel(logits, labels, 2);
  EXPECT_EQ(answer.label, "b");
  EXPECT_FLOAT_EQ(answer.score, 0.4F);
  EXPECT_THAT(answer.top,
              ElementsAre(ScoredLabel{"b", answer.score}, ScoredLabel{"c", answer.score}));
  EXPECT_TRUE(DecodeLabel(logits, labels, 0).top.empty());
}

}  // namespace
}  // namespace noflip
