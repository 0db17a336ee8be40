#include "core/base/error_info.h"
#include "core/release/deletion.h"
#include "core/release/model_deletion.h"
#include "tests/support/constant_update.h"

namespace noflip {
namespace {

using testing::ElementsAre;

template <typename Result>
std::string ReasonOf(const Result& result) {
  return ErrorInfoOf(result.status()).reason;
}

class ReleaseTest : public ConstantUpdateTest {
 protected:
  std::string LiveRelease() { return core.live.Describe("m").value().release(); }
  absl::StatusOr<v1::Release> Rollback() {
    return core.publisher.Rollback(call, ForModel<v1::RollbackRequest>());
  }
};

TEST_F(ReleaseTest, TakesEffectBeforeItReturnsAndRecordsItsFlips) {
  EXPECT_EQ(LiveAnswerTo("x").label(), "a");
  ASSERT_OK_AND_ASSIGN(const v1::Release release, Release(0.5));
  EXPECT_EQ(LiveAnswerTo("x").label(), "b");
  EXPECT_EQ(release.previous(), "r1");
  EXPECT_EQ(release.dev().negative_flips(), 2);
  EXPECT_EQ(release.dev().positive_flips(), 6);
}

TEST_F(ReleaseTest, ADryRunShowsTheFiguresAndChangesNothing) {
  v1::CreateReleaseRequest request = ReleaseRequest(0.5);
  request.set_validate_only(true);
  ASSERT_OK_AND_ASSIGN(const v1::Release preview, core.publisher.Release(call, request));
  EXPECT_EQ(preview.dev().negative_flips(), 2);
  EXPECT_EQ(LiveRelease(), "r1");
}

TEST_F(ReleaseTest, TheFlipBudgetRefusesAReleaseButOnlyWarnsARetune) {
  ASSERT_OK(ChangeSettings([](v1::Model& model) { model.set_max_nfr(0.2); }));
  EXPECT_EQ(ReasonOf(Release(0.5)), "GATE");
  EXPECT_EQ(LiveRelease(), "r1");
  ASSERT_OK(Release(0.8));
  ASSERT_OK_AND_ASSIGN(const v1::Release retune, Retune(0.5));
  EXPECT_THAT(retune.warnings(), testing::Contains(testing::HasSubstr("above the model's budget")));
}

TEST_F(ReleaseTest, BreakingAPinNeedsLeave) {
  ASSERT_OK(Pin("keep", "a"));
  v1::CreateReleaseRequest request = ReleaseRequest(0.5);
  EXPECT_EQ(ReasonOf(core.publisher.Release(call, request)), "PINS");
  request.add_allow(request.ALLOW_PINS);
  ASSERT_OK_AND_ASSIGN(const v1::Release release, core.publisher.Release(call, request));
  EXPECT_THAT(release.broken_pins(), ElementsAre("p1"));
}

TEST_F(ReleaseTest, AnOldEtagAborts) {
  v1::CreateReleaseRequest request = ReleaseRequest(0.5);
  request.set_etag(core.live.Describe("m").value().etag());
  ASSERT_OK(Release(0.8));
  EXPECT_TRUE(absl::IsAborted(core.publisher.Release(call, request).status()));
  EXPECT_EQ(LiveRelease(), "r2");
}

TEST_F(ReleaseTest, ALateRetryDoesNotUndoALaterRetune) {
  const v1::CreateReleaseRequest request = ReleaseRequest(0.5);
  ASSERT_OK_AND_ASSIGN(const Call once, Call::Of("pipeline", "id-1", request));
  ASSERT_OK(core.publisher.Release(once, request));
  ASSERT_OK(Retune(0.9));
  ASSERT_OK_AND_ASSIGN(const v1::Release again, core.publisher.Release(once, request));
  EXPECT_EQ(again.id(), "r2");
  EXPECT_EQ(LiveRelease(), "r3");
}

TEST_F(ReleaseTest, RepeatedRollbacksGoFurtherBack) {
  ASSERT_OK(Release(0.5));
  ASSERT_OK(Retune(0.9));
  EXPECT_EQ(Rollback().value().restores(), "r2");
  EXPECT_EQ(Rollback().value().restores(), "r1");
  EXPECT_EQ(ReasonOf(Rollback()), "NO_EARLIER_RELEASE");
}

TEST_F(ReleaseTest, FixingPinsMovesAlphaAsLittleAsItCan) {
  ASSERT_OK(Release(0.5));
  ASSERT_OK(Pin("one", "a"));
  auto request = ForModel<v1::RetuneRequest>();
  request.set_fix_pins(true);
  ASSERT_OK_AND_ASSIGN(const v1::Release release, core.publisher.Retune(call, request));
  EXPECT_EQ(release.alpha(), 0.75);
  EXPECT_THAT(release.fixed_pins(), ElementsAre("p1"));

  ASSERT_OK(Pin("two", "b"));
  EXPECT_EQ(ReasonOf(core.publisher.Retune(call, request)), "PINS");
  EXPECT_EQ(LiveRelease(), release.id());
}

TEST_F(ReleaseTest, AnOverrideRestsWhileTheWeightsAreRight) {
  ASSERT_OK(Release(0.5));
  ASSERT_OK(Pin("one", "a", /*forced=*/true));
  for (const auto& [alpha, overridden] : {std::pair{0.4, true}, {0.9, false}, {0.2, true}}) {
    ASSERT_OK(Retune(alpha));
    EXPECT_EQ(LiveAnswerTo("one").label(), "a");
    EXPECT_EQ(LiveAnswerTo("one").overridden(), overridden) << alpha;
  }
}

TEST_F(ReleaseTest, WhatIsLiveCannotBeDeleted) {
  ASSERT_OK(Release(0.5));
  EXPECT_TRUE(absl::IsFailedPrecondition(
      DeleteResource<v1::Update>(*registry, core.predictors, core.refresh, call, "m", "u1")));
  EXPECT_EQ(LiveAnswerTo("x").label(), "b");
}

TEST_F(ReleaseTest, ARestoredModelAnswersAsBefore) {
  ASSERT_OK(Release(0.5));
  const double score = LiveAnswerTo("x").score();
  v1::DeleteModelRequest deletion;
  deletion.set_name("m");
  ASSERT_OK(DeleteModel(*registry, core.predictors, core.refresh, call, deletion));
  EXPECT_TRUE(absl::IsNotFound(core.live.Get("m").status()));
  v1::RestoreModelRequest restoration;
  restoration.set_name("m");
  ASSERT_OK(RestoreModel(*registry, core.refresh, call, restoration));
  EXPECT_EQ(LiveAnswerTo("x").score(), score);
}

}  // namespace
}  // namespace noflip
