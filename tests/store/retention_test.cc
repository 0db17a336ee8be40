#include "core/store/retention.h"

#include <gmock/gmock.h>

#include "core/store/registry.h"
#include "core/store/trash.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

class RetentionTest : public testing::Test {
 protected:
  void Reopen(int keep) {
    registry_.reset();
    registry_ = Registry::Open(folder_.path(), keep).value();
  }
  void SetUp() override { Reopen(2); }

  void Write(const std::function<void(Catalog&)>& edit) {
    ASSERT_OK(registry_->Write([&](Catalog& catalog) {
      edit(catalog);
      return absl::OkStatus();
    }));
  }

  // Adds a checkpoint to the model "m", and releases it so many times.
  void Serve(int releases) {
    const HeldBlobs weights =
        registry_->blobs().Put({{"weights", Bytes(absl::StrCat(++served_))}}).value();
    Write([&](Catalog& catalog) {
      v1::Checkpoint checkpoint;
      checkpoint.set_model("m");
      catalog.Add(checkpoint, "tester");
      catalog.records().SetAttachments(KeyOf(checkpoint), weights.digests());
      v1::Model model = catalog.Find<v1::Model>("m", "m").value_or(v1::Model());
      model.set_name("m");
      for (int i = 0; i < releases; ++i) {
        v1::Release release;
        release.set_model("m");
        release.set_checkpoint(checkpoint.id());
        release.set_rollback_target(model.release());
        catalog.Add(release, "tester");
        model.set_release(release.id());
      }
      catalog.Put(model);
    });
  }

  bool IsKept(const std::string& checkpoint) {
    return !registry_->Get<v1::Checkpoint>("m", checkpoint)->pruned();
  }

  ScratchFolder folder_;
  std::unique_ptr<Registry> registry_;
  int served_ = 0;
};

TEST_F(RetentionTest, NoNumberOfRetunesPrunesWhatCameBefore) {
  Serve(3);
  Serve(10'050);
  registry_->Collect();
  EXPECT_TRUE(IsKept("v1"));
  EXPECT_EQ(registry_->List<v1::Release>("m")->size(), 10'003);
  std::vector<std::string> way_back = {"r54"};
  while (!way_back.back().empty())
    way_back.push_back(registry_->Get<v1::Release>("m", way_back.back())->rollback_target());
  EXPECT_THAT(way_back, testing::ElementsAre("r54", "r4", "r3", "r1", ""));
}

TEST_F(RetentionTest, AModelWithNoKeepOfItsOwnGetsOneThatPrunesNothing) {
  for (int i = 0; i < 5; ++i) Serve(1);
  Reopen(3);
  registry_->Collect();
  EXPECT_TRUE(IsKept("v1"));
  Serve(1);
  registry_->Collect();
  EXPECT_TRUE(IsKept("v1"));
}

TEST_F(RetentionTest, TheServersKeepRaisesAModelsAndNeverLowersIt) {
  Serve(1);
  for (const auto& [given, expected] : {std::pair(3, 3), std::pair(9, 9), std::pair(4, 9)}) {
    Reopen(given);
    EXPECT_EQ(registry_->Get<v1::Model>("m", "m")->keep(), expected);
  }
}

TEST_F(RetentionTest, ADeletedModelIsErasedWhenItsTimeIsUp) {
  Serve(1);
  Write([](Catalog& catalog) { MoveToTrash(catalog, "m", "tester"); });
  registry_->Collect();
  EXPECT_GT(registry_->blobs().TotalBytes(), 0);
  const auto age = [](Catalog& catalog) {
    v1::DeletedModel deleted = ListTrash(catalog, 1).at(0);
    EXPECT_NEAR(deleted.expire_time().seconds() - Now().seconds(), 7 * 86'400, 600);
    deleted.mutable_expire_time()->set_seconds(Now().seconds() - 1);
    catalog.records().Put(catalog.records().List(kDeletedModelKind, "", INT64_MAX, 1).at(0).key,
                          deleted.SerializeAsString());
  };
  Write(age);
  Reopen(2);  // As on an older copy of the registry.
  registry_->Collect();
  EXPECT_GT(registry_->blobs().TotalBytes(), 0);
  Write(age);
  registry_->Collect();
  EXPECT_EQ(registry_->blobs().TotalBytes(), 0);
}

}  // namespace
}  // namespace noflip
