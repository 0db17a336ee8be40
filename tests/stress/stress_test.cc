// Everything that a server does, at once. scripts/sanitize runs this under the sanitizers.

#include "absl/log/globals.h"
#include "core/evaluate/explain.h"
#include "core/release/deletion.h"
#include "core/release/model_deletion.h"
#include "core/release/pins.h"
#include "core/release/settings.h"
#include "tests/support/status.h"
#include "tests/support/whole_core.h"

namespace noflip {
namespace {

using Clock = std::chrono::steady_clock;

class StressTest : public testing::Test, protected WholeCore {
 protected:
  void SetUp() override {
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
    Dice dice(0);
    ASSERT_OK(Import("m", 1));
    ASSERT_OK(Import("m", 2));
    JobSpec spec;
    v1::PairRequest& pair = *spec.mutable_pair() = ForModel<v1::PairRequest>();
    pair.set_old_checkpoint("v1");
    pair.set_new_checkpoint("v2");
    *pair.add_dev() = AnyRows(6, dice);
    ASSERT_OK(RunJob(spec));
    ASSERT_OK(Release("u1", 0.5));
    v1::UpdateModelRequest settings;
    settings.mutable_model()->set_name("m");
    settings.mutable_model()->set_shadow_share(1);
    settings.mutable_model()->set_keep_texts(5);
    ASSERT_OK(UpdateModel(*registry, core.predictors, core.refresh, call, settings));
  }

  absl::Status Release(const std::string& update, double alpha) {
    auto request = ForModel<v1::CreateReleaseRequest>();
    request.set_update(update);
    request.set_alpha(alpha);
    for (const auto check : {request.ALLOW_STALE, request.ALLOW_PINS, request.ALLOW_BARRIER}) {
      request.add_allow(check);
    }
    return core.publisher.Release(call, request).status();
  }

  void Predict(Dice& dice, std::vector<v1::PredictRequest>& asked,
               std::vector<v1::PredictResponse>& replies) {
    auto request = ForModel<v1::PredictRequest>();
    const v1::RowSource texts = AnyRows(dice.Between(1, 6), dice);
    for (const v1::Row& row : texts.rows().rows()) request.add_texts(row.text());
    if (dice.OneIn(2)) request.set_alpha(dice.Between(0, 10) / 10.0);
    if (dice.OneIn(5)) request.set_update("u1");
    std::atomic<int> patience = dice.OneIn(5) ? dice.Between(0, 3) : INT_MAX;
    const auto abandoned = [&] { return patience.fetch_sub(1, std::memory_order_relaxed) <= 0; };
    const auto reply =
        core.predictions.Predict(request, {.may_preview = true, .abandoned = abandoned});
    if (!reply.ok() && patience < 0) return;
    ASSERT_OK(reply);
    asked.push_back(request);
    replies.push_back(*reply);
  }

  void MoveTheDial(Dice& dice) {
    auto retune = ForModel<v1::RetuneRequest>();
    retune.set_alpha(dice.Between(0, 20) / 20.0);
    const absl::Status status =
        dice.OneIn(3)   ? Release("u1", retune.alpha())
        : dice.OneIn(3) ? core.publisher.Rollback(call, ForModel<v1::RollbackRequest>()).status()
                        : core.publisher.Retune(call, retune).status();
    // Another release may come between, and a checkpoint alone has no dial and nothing before it.
    ASSERT_TRUE(status.ok() || absl::IsAborted(status) || absl::IsFailedPrecondition(status))
        << status;
  }

  void Complain(Dice& dice) {
    auto pins = ForModel<v1::CreatePinsRequest>();
    *pins.mutable_rows() = AnyRows(1, dice);
    const v1::Row& row = pins.rows().rows().rows(0);
    auto feedback = ForModel<v1::SendFeedbackRequest>();
    feedback.set_source(feedback.SOURCE_COMPLAINT);
    feedback.add_rows()->set_text(row.text());
    feedback.mutable_rows(0)->set_label(row.label());
    ASSERT_OK(core.feedback.Send(call, feedback, {}));
    ASSERT_OK_AND_ASSIGN(const auto pinned,
                         CreatePins(*registry, core.predictors, core.refresh, call, pins));
    auto explain = ForModel<v1::ExplainRequest>();
    explain.set_text(row.text());
    ASSERT_OK(Explain(*registry, core.predictors, core.evaluator, explain));
    ASSERT_OK(DeleteResource<v1::Pin>(*registry, core.predictors, core.refresh, call, "m",
                                      pinned.pins(0).id()));
  }

  // The same blobs are written and let go again and again, while collection runs.
  void ComeAndGo(Dice& dice) {
    ASSERT_OK(Import("passing", dice.Between(2, 3)));
    JobSpec spec;
    spec.mutable_evaluate()->set_model("passing");
    *spec.mutable_evaluate()->add_data() = AnyRows(4, dice);
    ASSERT_OK(RunJob(spec));
    v1::DeleteModelRequest deletion;
    deletion.set_name("passing");
    deletion.set_purge(true);
    ASSERT_OK(DeleteModel(*registry, core.predictors, core.refresh, call, deletion));
  }

  void LookAfter() {
    core.Maintain();
    core.kept_texts.Flush();
    ASSERT_OK(jobs.List({}));
    ASSERT_OK_AND_ASSIGN(const v1::Model model, core.live.Describe("m"));
    ASSERT_EQ(model.problem(), "");
  }

  void TrainAndRelease(Dice& dice) {
    JobSpec spec;
    auto& update = *spec.mutable_train_update() = ForModel<v1::TrainUpdateRequest>();
    *update.add_train() = AnyRows(24, dice);
    *update.add_dev() = AnyRows(6, dice);
    update.set_merge(update.MERGE_REPLACE);
    update.mutable_recipe()->set_epochs(2);
    ASSERT_OK_AND_ASSIGN(const v1::Job unwanted, jobs.Submit(call, spec));
    std::this_thread::sleep_for(std::chrono::milliseconds(dice.Between(0, 50)));
    jobs.Cancel(unwanted.id()).IgnoreError();  // It may be done.
    ASSERT_OK_AND_ASSIGN(const v1::Job job, RunJob(spec));
    const absl::Status released = Release(job.update().id(), 0.3);
    ASSERT_TRUE(released.ok() || absl::IsAborted(released)) << released;
  }

  // Repeats `step` until it is stopped, and at least five times. It rests between steps, since
  // jobs give way to requests.
  static std::jthread Repeat(uint32_t seed, std::function<void(Dice&)> step) {
    return std::jthread([seed, step = std::move(step)](const std::stop_token& stop) {
      Dice dice(seed);
      for (int done = 0; done < 5 || !stop.stop_requested(); ++done) {
        const Clock::time_point start = Clock::now();
        step(dice);
        std::this_thread::sleep_for(2 * (Clock::now() - start));
      }
    });
  }
};

TEST_F(StressTest, EveryAnswerIsThatOfTheBlendThatItsReplyNames) {
  constexpr int kCallers = 4;
  std::array<std::vector<v1::PredictRequest>, kCallers> asked;
  std::array<std::vector<v1::PredictResponse>, kCallers> replies;
  ForEachSeed(1, [&](Dice& dice) {
    std::vector<std::jthread> threads;
    threads.reserve(kCallers + 5);
    for (int i = 0; i < kCallers; ++i) {
      threads.push_back(Repeat(dice.Bits(), [&, i](Dice& d) { Predict(d, asked[i], replies[i]); }));
    }
    for (int i = 0; i < 2; ++i) {
      threads.push_back(Repeat(dice.Bits(), [&](Dice& d) { MoveTheDial(d); }));
    }
    threads.push_back(Repeat(dice.Bits(), [&](Dice& d) { Complain(d); }));
    threads.push_back(Repeat(dice.Bits(), [&](Dice& d) { ComeAndGo(d); }));
    threads.push_back(Repeat(dice.Bits(), [&](Dice&) { LookAfter(); }));
    for (int i = 0; i < 4; ++i) TrainAndRelease(dice);
    for (std::jthread& thread : threads) thread.request_stop();
  });

  std::set<std::pair<std::string, double>> predictors;
  for (int i = 0; i < kCallers; ++i) {
    for (size_t n = 0; n < asked[i].size(); ++n) {
      v1::PredictRequest& request = asked[i][n];
      const v1::PredictResponse& reply = replies[i][n];
      request.set_alpha(reply.alpha());
      request.set_checkpoint(reply.checkpoint());
      if (!reply.update().empty()) request.set_update(reply.update());
      ASSERT_OK_AND_ASSIGN(const v1::PredictResponse calm,
                           core.predictions.Predict(request, {.may_preview = true}));
      for (int text = 0; text < request.texts_size(); ++text) {
        ASSERT_EQ(reply.predictions(text).label(), calm.predictions(text).label());
        ASSERT_EQ(reply.predictions(text).score(), calm.predictions(text).score());
      }
      predictors.emplace(reply.update(), reply.alpha());
    }
  }
  EXPECT_GT(predictors.size(), 3);
  EXPECT_GT(counts.evictions, 0);
  EXPECT_GT(counts.shadowed, 0);
}

}  // namespace
}  // namespace noflip
