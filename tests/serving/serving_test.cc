#include <gmock/gmock.h>

#include <atomic>
#include <latch>

#include "core/serving/batcher.h"
#include "core/serving/blend_cache.h"
#include "core/weights/folder.h"
#include "tests/serving/small_device.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"
#include "tests/weights/tiny_network.h"

namespace noflip {
namespace {

TEST(SharedCacheTest, EvictsTheLeastRecentlyUsedButFindsWhatIsHeld) {
  SharedCache<int> cache(2);
  const auto use = [&](const std::string& id) {
    auto value = cache.FindOrBuild(id, [] { return std::make_shared<const int>(); }).value();
    cache.Retain(id, value, 1);
    return value;
  };
  const auto held = use("live");
  for (const char* id : {"a", "b", "a", "c"}) use(id);
  EXPECT_EQ(cache.Find("live"), held);
  EXPECT_NE(cache.Find("a"), nullptr);
  EXPECT_EQ(cache.Find("b"), nullptr);
}

TEST(BlendKeyTest, ASavedBlendKeepsItsWeightsId) {
  StoredCheckpoint old_side;
  StoredCheckpoint new_side;
  StoredCheckpoint saved;
  old_side.record.set_digest("a");
  new_side.record.set_digest("b");
  const BlendKey blend(old_side, new_side, Alpha::OnGrid(10));
  // printf a:b:0.5 | sha256sum
  EXPECT_EQ(blend.weights_id(), "233e2a4690a3cb3a01eceb6eb9a01f4780571833c342c8538680254e5601c478");
  saved.record.set_digest("c");
  saved.record.set_blend_weights_id(blend.weights_id());
  EXPECT_TRUE(BlendKey(saved, new_side, Alpha::Old()).SameWeights(blend));
  EXPECT_FALSE(BlendKey(old_side, new_side, Alpha::OnGrid(11)).SameWeights(blend));
}

TEST(BlendCacheTest, KeptBlendsMakeWayOnAFullDeviceAndHeldOnesFailOnlyTheNextRequest) {
  const ScratchFolder folder;
  Blobs blobs(folder.path());
  const auto store = [&](const std::vector<std::string>& labels) {
    StoredCheckpoint stored;
    stored.files = blobs.Put(WriteFolder(*TinyNetwork(labels)).value()).value().digests();
    stored.record.set_digest(labels.back());
    return stored;
  };
  const StoredCheckpoint old_side = store({"x", "y"});
  const StoredCheckpoint new_side = store({"x", "y", "z"});
  Observer observer;
  const Device device("cuda:0", 1, std::make_shared<SmallDevice>(2, size_t{4} << 30));
  BlendCache cache(blobs, device, size_t{2} << 30, observer);
  EXPECT_EQ(cache.budget_bytes(), size_t{1} << 30);
  const auto at = [&](int step) { return cache.Get({old_side, new_side, Alpha::OnGrid(step)}); };

  const BlendPtr live = at(1).value();
  for (int step = 2; step < 6; ++step) EXPECT_OK(at(step));
  BlendPtr held = at(6).value();
  EXPECT_THAT(at(7), Fails(absl::StatusCode::kResourceExhausted, "out of memory"));
  EXPECT_EQ(at(1).value(), live);
  held.reset();
  EXPECT_OK(at(7));
}

// Holds the batcher inside its first batch, until the test lets go.
class Gatekeeper : public Observer {
 public:
  void OnBatch(bool /*live*/, int texts, int /*tokens*/) override {
    if (computed.fetch_add(texts) > 0) return;
    entered.count_down();
    go_on.wait();
  }

  std::atomic<int> computed = 0;
  std::latch entered{1};
  std::latch go_on{1};
};

class BatcherTest : public testing::Test {
 protected:
  NetworkPtr network_ = TinyNetwork({"x", "y"});
  std::shared_ptr<const Blend> blend_ =
      Blend::Prepare(network_, network_, Alpha::New(), Device::Open("cpu", 1).value()).value();
  std::vector<Encoding> one_ = {blend_->Encode("a b c")};
  Gatekeeper gate_;
  Batcher batcher_{gate_};
};

TEST_F(BatcherTest, AnExpiredRequestIsNotComputed) {
  gate_.go_on.count_down();
  EXPECT_THAT(
      batcher_.Run({.blend = blend_.get(), .texts = one_, .abandoned = [] { return true; }}),
      Fails(absl::StatusCode::kDeadlineExceeded, "expired"));
  EXPECT_EQ(gate_.computed, 0);
}

TEST_F(BatcherTest, OneHugeRequestLeavesRoomAndSixteenFillIt) {
  const std::vector<Encoding> many(Batcher::kMostTokens / one_[0].ids.size() + 1, one_[0]);
  std::atomic<bool> gone = false;
  const auto send_many = [&] {
    const auto abandoned = [&] { return gone.load(); };
    batcher_.Run({.blend = blend_.get(), .texts = many, .live = true, .abandoned = abandoned})
        .IgnoreError();
  };
  std::vector<std::jthread> callers;
  callers.emplace_back(send_many);
  gate_.entered.wait();
  EXPECT_OK(batcher_.CheckRoom(/*live=*/false));
  while (callers.size() < 16) callers.emplace_back(send_many);
  while (batcher_.CheckRoom(/*live=*/true).ok()) std::this_thread::yield();
  EXPECT_THAT(batcher_.Run({.blend = blend_.get(), .texts = one_}),
              Fails(absl::StatusCode::kResourceExhausted, "retry"));
  gone = true;
  gate_.go_on.count_down();
  callers.clear();
  EXPECT_OK(batcher_.Run({.blend = blend_.get(), .texts = one_}));
}

TEST_F(BatcherTest, ABadRequestFailsAloneAndPreviewsLeaveRoomForLiveRequests) {
  const std::vector<Encoding> unreadable = {{.ids = {1'000'000}}};
  const double alone = blend_->Run(std::vector<const Encoding*>{one_.data()}, 0)->at(0).score;
  std::vector<absl::StatusOr<std::vector<Answer>>> results(Batcher::kMostRequests / 2);
  const auto is_bad = [](size_t i) { return i % 50 == 7; };
  {
    std::vector<std::jthread> callers;
    callers.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      callers.emplace_back([&, i] {
        results[i] = batcher_.Run({.blend = blend_.get(), .texts = is_bad(i) ? unreadable : one_});
      });
    }
    while (batcher_.CheckRoom(/*live=*/false).ok()) std::this_thread::yield();
    EXPECT_OK(batcher_.CheckRoom(/*live=*/true));
    gate_.go_on.count_down();
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_bad(i)) {
      EXPECT_THAT(results[i], Fails(absl::StatusCode::kInvalidArgument, "not encoded"));
    } else {
      ASSERT_OK(results[i]);
      EXPECT_EQ(results[i]->at(0).score, alone);
    }
  }
}

TEST_F(BatcherTest, TheWaitLimitFollowsTheMeasuredPace) {
  gate_.go_on.count_down();
  const std::vector<Encoding> many(Batcher::kBatchTokens, one_[0]);
  ASSERT_OK(batcher_.Run({.blend = blend_.get(), .texts = many}));

  std::atomic<bool> done = false;
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      while (!done) batcher_.Run({.blend = blend_.get(), .texts = many}).IgnoreError();
    });
  }
  batcher_.LimitWait(std::chrono::nanoseconds(1));
  while (batcher_.CheckRoom(/*live=*/true).ok()) std::this_thread::yield();
  batcher_.LimitWait(std::chrono::hours(1));
  EXPECT_OK(batcher_.CheckRoom(/*live=*/true));
  done = true;
  callers.clear();
  batcher_.LimitWait(std::chrono::seconds(0));
  EXPECT_OK(batcher_.CheckRoom(/*live=*/true));
}

}  // namespace
}  // namespace noflip
