#include "core/serving/forget.h"
#include "tests/support/constant_update.h"

namespace noflip {
namespace {

class ServingTest : public ConstantUpdateTest {
 protected:
  static v1::PredictRequest Ask(const std::string& text) {
    auto request = ForModel<v1::PredictRequest>();
    request.add_texts(text);
    return request;
  }

  static v1::SendFeedbackRequest Feedback(std::initializer_list<const char*> labels) {
    auto request = ForModel<v1::SendFeedbackRequest>();
    request.set_source(request.SOURCE_SAMPLE);
    for (const char* label : labels) {
      v1::SendFeedbackRequest::Item& item = *request.add_rows();
      item.set_text(absl::StrCat("text ", request.rows_size()));
      item.set_label(label);
    }
    return request;
  }
};

TEST_F(ServingTest, TheScoreIsTheSoftmaxOfTheBlendedLogits) {
  ASSERT_OK(Release(0.5));
  const double expected = std::exp(1.45) / (std::exp(0.5) + std::exp(1.45) + 1);
  EXPECT_NEAR(LiveAnswerTo("x").score(), expected, 1e-6);
  EXPECT_FALSE(LiveAnswerTo("x").abstained());
  ASSERT_OK(ChangeSettings([&](v1::Model& model) { model.set_min_score(expected + 0.01); }));
  EXPECT_TRUE(LiveAnswerTo("x").abstained());
}

TEST_F(ServingTest, APreviewIsNeitherCountedNorKeptNorOverridden) {
  ASSERT_OK(Release(0.5));
  ASSERT_OK(ChangeSettings([](v1::Model& model) { model.set_keep_texts(10); }));
  ASSERT_OK(Pin("x", "c", /*forced=*/true));
  v1::PredictRequest request = Ask("x");
  request.set_alpha(0.9);
  ASSERT_OK_AND_ASSIGN(const auto preview,
                       core.predictions.Predict(request, {.may_preview = true}));
  core.kept_texts.Flush();
  EXPECT_FALSE(preview.live());
  EXPECT_EQ(preview.predictions(0).label(), "a");
  EXPECT_EQ(counts.live_answers, 0);
  EXPECT_EQ(core.live.Describe("m").value().kept_texts(), 0);

  EXPECT_EQ(LiveAnswerTo("x").label(), "c");
  core.kept_texts.Flush();
  EXPECT_EQ(counts.live_answers, 1);
  EXPECT_EQ(core.live.Describe("m").value().kept_texts(), 1);
}

TEST_F(ServingTest, OtherWeightsNeedTheirPermissions) {
  v1::PredictRequest request = Ask("x");
  request.set_update("u1");
  const auto denied = absl::StatusCode::kPermissionDenied;
  EXPECT_THAT(core.predictions.Predict(request, {}), Fails(denied, "deny=previews"));
  EXPECT_THAT(core.predictions.Predict(request, {.may_preview = true}),
              Fails(denied, "u1 is not released"));
  EXPECT_OK(core.predictions.Predict(request, {.may_preview = true, .may_see_unreleased = true}));
  ASSERT_OK(Release(0.5));
  EXPECT_OK(core.predictions.Predict(request, {.may_preview = true}));
}

TEST_F(ServingTest, AnAlphaForOneCheckpointOnlyWarns) {
  v1::PredictRequest request = Ask("x");
  request.set_alpha(0.3);
  ASSERT_OK_AND_ASSIGN(const auto reply, core.predictions.Predict(request, {.may_preview = true}));
  EXPECT_TRUE(reply.live());
  EXPECT_THAT(reply.warnings(), testing::ElementsAre(testing::HasSubstr("alpha has no effect")));
}

TEST_F(ServingTest, ARequestHoldsItsReleaseThroughASwap) {
  ASSERT_OK_AND_ASSIGN(const std::shared_ptr<const LiveModel> held, core.live.Get("m"));
  ASSERT_OK(Release(0.5));
  const std::string_view text = "x";
  EXPECT_EQ(held->model.release(), "r1");
  EXPECT_EQ(held->predictor.value()->Predict({&text, 1}).value()[0].label, "a");
}

TEST_F(ServingTest, FeedbackCountsAgainstTheReleaseThatAnsweredAndOnlyOnce) {
  ASSERT_OK(Release(0.5));
  ASSERT_OK(Retune(0.9));
  v1::SendFeedbackRequest request = Feedback({"a", "b", "b", "c"});
  request.set_release("r2");
  ASSERT_OK_AND_ASSIGN(const Call once, Call::Of("app", "id-1", request));
  for (int attempt = 0; attempt < 2; ++attempt) {
    ASSERT_OK_AND_ASSIGN(const auto counted, core.feedback.Send(once, request, {}));
    EXPECT_EQ(counted.correct(), 2);
    EXPECT_EQ(counted.negative_flips(), 1);
    EXPECT_EQ(counted.positive_flips(), 2);
  }
  EXPECT_EQ(counts.feedback_rows, 4);
  EXPECT_EQ(core.live.Describe("m").value().feedback_rows(), 4);
}

TEST_F(ServingTest, ForgettingErasesFeedbackInAnyCaseAndNamesThePinThatRemains) {
  ASSERT_OK(core.feedback.Send(call, Feedback({"a", "b"}), {}));
  ASSERT_OK(Pin("text 1", "a"));
  auto request = ForModel<v1::ForgetTextsRequest>();
  request.add_texts("TEXT 1");
  ASSERT_OK_AND_ASSIGN(const auto forgotten, ForgetTexts(*registry, request));
  EXPECT_EQ(forgotten.feedback_rows(), 1);
  EXPECT_THAT(forgotten.pins(), testing::ElementsAre("p1"));
  EXPECT_EQ(core.live.Describe("m").value().feedback_rows(), 1);
}

}  // namespace
}  // namespace noflip
