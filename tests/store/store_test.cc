#include <gmock/gmock.h>

#include <fstream>

#include "core/store/cluster_maintenance.h"
#include "core/store/datasets.h"
#include "core/store/maintenance.h"
#include "core/store/paging.h"
#include "core/store/uploads.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using absl::StatusCode;
using testing::ElementsAre;

// On a data folder, or on the unused database and prefix that tests/cluster names.
class StoreTest : public testing::Test {
 protected:
  static std::optional<ClusterAddress> Address() {
    // NOLINTBEGIN(concurrency-mt-unsafe): nothing sets variables.
    if (std::getenv("NOFLIP_TEST_DATABASE") == nullptr) return std::nullopt;
    return ClusterAddress{std::getenv("NOFLIP_TEST_DATABASE"),
                          std::string(absl::NullSafeStringView(std::getenv("NOFLIP_TEST_BLOBS")))};
    // NOLINTEND(concurrency-mt-unsafe)
  }
  static std::unique_ptr<Registry> Open(const ScratchFolder& folder) {
    const std::optional<ClusterAddress> address = Address();
    return (address ? Registry::Open(*address, folder.path(), /*cache_bytes=*/0)
                    : Registry::Open(folder.path()))
        .value();
  }
  void Reopen() {
    registry_.reset();
    registry_ = Open(folder_);
  }
  // On a cluster, another process's.
  Registry& Other() {
    if (!Address()) return *registry_;
    if (!other_) other_ = Open(other_folder_);
    return *other_;
  }
  void SetUp() override { Reopen(); }

  absl::Status AddPin(const std::string& text, const absl::Status& outcome = absl::OkStatus()) {
    return registry_->Write([&](Catalog& catalog) {
      v1::Pin pin;
      pin.set_model("m");
      pin.set_text(text);
      catalog.Add(pin, "tester");
      return outcome;
    });
  }

  void Overwrite(const std::string& digest, std::string_view content) {
    const std::filesystem::path file = folder_.path() / "blobs" / digest;
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
    std::ofstream(file) << content;
  }

  ScratchFolder folder_;
  ScratchFolder other_folder_;
  std::unique_ptr<Registry> registry_;
  std::unique_ptr<Registry> other_;
};

using FolderTest = StoreTest;  // For what only a data folder has.

TEST_F(StoreTest, AFailedTransactionLeavesNothing) {
  EXPECT_THAT(AddPin("lost", absl::AbortedError("no")), Fails(StatusCode::kAborted, "no"));
  ASSERT_OK(AddPin("kept"));
  Reopen();
  ASSERT_OK_AND_ASSIGN(const std::vector<v1::Pin> pins, registry_->List<v1::Pin>("m"));
  ASSERT_EQ(pins.size(), 1);
  EXPECT_EQ(pins[0].id() + pins[0].text(), "p1kept");
}

TEST_F(StoreTest, ABlobIsSafeFromCollectionWhileItIsHeld) {
  std::string digest;
  {
    ASSERT_OK_AND_ASSIGN(const HeldBlobs held, registry_->blobs().Put({{"a", Bytes("content")}}));
    digest = held.digests().at("a");
    Other().Collect();
    EXPECT_EQ(Other().blobs().Get(digest)->view(), "content");
  }
  registry_->Collect();
  EXPECT_THAT(registry_->blobs().Get(digest), Fails(StatusCode::kDataLoss, digest));
}

TEST_F(StoreTest, AnAttachedBlobStaysUntilItsRecordGoes) {
  const Key key{"kind", "m", "a"};
  const std::string large(3 << 20, 'x');
  {
    ASSERT_OK_AND_ASSIGN(const HeldBlobs held,
                         registry_->blobs().Put({{"large", Bytes(large)}, {"empty", Bytes()}}));
    ASSERT_OK(registry_->Write([&](Catalog& catalog) {
      catalog.records().Put(key, "");
      catalog.records().SetAttachments(key, held.digests());
      return absl::OkStatus();
    }));
  }
  Reopen();
  registry_->Collect();
  EXPECT_TRUE(Other().ReadAttachment(key, "large")->view() == large);
  EXPECT_EQ(Other().ReadAttachment(key, "empty")->size(), 0);
  ASSERT_OK(Other().Write([](Catalog& catalog) {
    catalog.records().DeleteScope("m");
    return absl::OkStatus();
  }));
  registry_->Collect();
  EXPECT_EQ(registry_->blobs().TotalBytes(), 0);
}

TEST_F(StoreTest, NamesAndBodiesAreAnyBytes) {
  const std::string odd("a\0'?1$1\\\xff", 9);
  ASSERT_OK(registry_->Write([&](Catalog& catalog) {
    catalog.records().Put({"kind", odd, odd}, odd);
    catalog.records().Put({"kind", odd, "a"}, "");
    return absl::OkStatus();
  }));
  ASSERT_OK(Other().Read([&](Catalog& catalog) {
    EXPECT_EQ(catalog.records().Get({"kind", odd, odd}), odd);
    EXPECT_EQ(catalog.records().Get({"kind", odd, "a"}), "");
    EXPECT_EQ(catalog.records().GetInAnyScope("kind", odd).value_or(Record()).key.scope, odd);
    EXPECT_EQ(catalog.records().Count("kind", "a"), 0);
    return absl::OkStatus();
  }));
}

TEST_F(StoreTest, ARecordKeepsItsPlaceWhenItIsPutAgain) {
  ASSERT_OK(registry_->Write([](Catalog& catalog) {
    Transaction& records = catalog.records();
    for (int i = 0; i < 1000; ++i) records.Put({"kind", "m", absl::StrCat(i)}, "first");
    records.Put({"kind", "m", "998"}, "second");
    records.DeleteAllButNewest("kind", "m", 2);
    std::vector<std::string> left;
    for (const Record& record : records.List("kind", "m", INT64_MAX, 9))
      left.push_back(record.key.name + record.body);
    EXPECT_THAT(left, ElementsAre("999first", "998second"));
    return absl::OkStatus();
  }));
}

TEST_F(StoreTest, TheNewestRecordsStayUpToASize) {
  ASSERT_OK(registry_->Write([](Catalog& catalog) {
    Transaction& records = catalog.records();
    for (int size = 1; size <= 5; ++size)
      records.Put({"kind", "m", absl::StrCat(size)}, std::string(size, 'x'));
    EXPECT_EQ(records.SumBytes("kind", "m"), 15);
    records.DeleteAllButNewestBytes("kind", "m", 11);
    EXPECT_EQ(records.SumBytes("kind", "m"), 5 + 4);
    EXPECT_EQ(records.SumBytes("kind", "other"), 0);
    return absl::OkStatus();
  }));
}

TEST_F(FolderTest, WhatACrashLeftUnrecordedIsDeletedAndNotSetAside) {
  const ScratchFolder crashed;
  {
    ASSERT_OK_AND_ASSIGN(const HeldBlobs held, registry_->blobs().Put({{"a", Bytes("content")}}));
    std::filesystem::copy(folder_.path(), crashed.path(), std::filesystem::copy_options::recursive);
  }
  const std::unique_ptr<Registry> restarted = Open(crashed);
  restarted->Collect();
  EXPECT_EQ(restarted->blobs().TotalBytes(), 0);
  EXPECT_EQ(restarted->blobs().CountSetAside(), 0);
}

TEST_F(StoreTest, AnErrorOfTheDatabaseUndoesTheWholeTransaction) {
  EXPECT_FALSE(registry_
                   ->Write([](Catalog& catalog) {
                     catalog.records().Put({"kind", "m", "a"}, "");
                     catalog.records().SetUses({"kind", "m", "absent"}, {{"kind", "m", "a"}});
                     return absl::OkStatus();
                   })
                   .ok());
  ASSERT_OK(registry_->Read([](Catalog& catalog) {
    EXPECT_EQ(catalog.records().Count("kind", "m"), 0);
    return absl::OkStatus();
  }));
}

TEST_F(StoreTest, WritersTakeTurns) {
  const Key key{"kind", "m", "tally"};
  const auto add = [&](Registry* registry) {
    for (int i = 0; i < 25; ++i) {
      ASSERT_OK(registry->Write([&](Catalog& catalog) {
        catalog.records().Put(key, catalog.records().Get(key).value_or("") + "x");
        return absl::OkStatus();
      }));
    }
  };
  {
    std::vector<std::jthread> writers;
    for (Registry* registry : {registry_.get(), registry_.get(), &Other(), &Other()})
      writers.emplace_back(add, registry);
  }
  ASSERT_OK(registry_->Read([&](Catalog& catalog) {
    EXPECT_EQ(catalog.records().Get(key), std::string(100, 'x'));
    return absl::OkStatus();
  }));
}

TEST_F(StoreTest, AModelsRevisionMovesWithItsPinsAlone) {
  const auto revision = [&](const std::string& model) {
    return Other()
        .Read([&](Catalog& catalog) -> absl::StatusOr<std::string> {
          return catalog.Revision(model);
        })
        .value();
  };
  std::set<std::string> seen = {revision("m")};
  ASSERT_OK(AddPin("a"));
  seen.insert(revision("m"));
  ASSERT_OK(registry_->Write([](Catalog& catalog) { return catalog.Delete({"pin", "m", "p1"}); }));
  seen.insert(revision("m"));
  EXPECT_EQ(seen.size(), 3);
  EXPECT_EQ(revision("other"), "");
}

TEST_F(FolderTest, ADamagedBlobIsRefusedAndWritingItAgainMendsIt) {
  const Files files = {{"a", Bytes("content")}};
  const std::string digest = registry_->blobs().Put(files)->digests().at("a");
  Overwrite(digest, "contend");
  Reopen();
  EXPECT_THAT(registry_->blobs().Get(digest), Fails(StatusCode::kDataLoss, "damaged"));
  ASSERT_OK(registry_->blobs().Put(files));
  Reopen();
  EXPECT_EQ(registry_->blobs().Get(digest)->view(), "content");
}

TEST_F(FolderTest, ABlobThatChangesAfterItWasReadIsRefused) {
  const std::string digest = registry_->blobs().Put({{"a", Bytes("content")}})->digests().at("a");
  ASSERT_OK(registry_->blobs().Get(digest));
  Overwrite(digest, "cut");
  EXPECT_THAT(registry_->blobs().Get(digest), Fails(StatusCode::kDataLoss, "damaged"));
}

TEST_F(FolderTest, NothingIsCollectedWhileAnotherReaderOfTheFolderPausesIt) {
  const std::string digest = registry_->blobs().Put({{"a", Bytes("content")}})->digests().at("a");
  ASSERT_OK_AND_ASSIGN(auto pause, Blobs(folder_.path() / "blobs").PauseCollection());
  registry_->Collect();
  EXPECT_TRUE(registry_->blobs().Has(digest));
  pause.reset();
  registry_->Collect();
  EXPECT_FALSE(registry_->blobs().Has(digest));
}

TEST_F(StoreTest, VerifyFindsAReferenceToNothing) {
  ASSERT_OK(AddPin("a"));
  ASSERT_OK(registry_->Write([](Catalog& catalog) {
    catalog.records().SetUses({"pin", "m", "p1"}, {{"dataset", "m", "d9"}});
    return absl::OkStatus();
  }));
  const std::optional<ClusterAddress> address = Address();
  ASSERT_OK_AND_ASSIGN(const StoreReport report,
                       address ? VerifyStore(*address) : VerifyStore(folder_.path()));
  EXPECT_THAT(report.faults, ElementsAre("pin p1 of m uses dataset d9, which is gone"));
}

TEST_F(StoreTest, NothingIsPutThatUsesWhatIsGone) {
  EXPECT_THAT(registry_->Write([](Catalog& catalog) {
    v1::Release release;
    release.set_model("m");
    release.set_checkpoint("v1");
    catalog.Add(release, "tester");
    return absl::OkStatus();
  }),
              Fails(StatusCode::kFailedPrecondition, "checkpoint v1"));
}

TEST_F(FolderTest, AMissingDatabaseDoesNotCostTheBlobs) {
  registry_.reset();
  std::filesystem::remove(folder_.path() / "registry.db");
  EXPECT_THAT(Registry::Open(folder_.path()), Fails(StatusCode::kDataLoss, "backup"));
}

TEST_F(StoreTest, WhatIsAddedBetweenPagesShiftsNothing) {
  for (const char* text : {"a", "b", "c"}) ASSERT_OK(AddPin(text));
  std::vector<std::string> texts;
  std::string token;
  do {
    google::protobuf::RepeatedPtrField<v1::Pin> pins;
    ASSERT_OK(registry_->Read([&](Catalog& catalog) {
      token = ListPage<v1::Pin>(catalog, "m", Page::From(2, token).value(), pins);
      return absl::OkStatus();
    }));
    for (const v1::Pin& pin : pins) texts.push_back(pin.text());
    ASSERT_OK(AddPin("late"));
  } while (!token.empty());
  EXPECT_THAT(texts, ElementsAre("c", "b", "a"));
}

TEST_F(StoreTest, AnUploadNamesNoPathOutsideItself) {
  for (const char* path : {"../x", "/etc/x", "a//b", "a/./b", "", "a\nb"}) {
    EXPECT_THAT(Uploader(*registry_).AddPiece(path, "x"),
                Fails(StatusCode::kInvalidArgument, "path"));
  }
}

}  // namespace
}  // namespace noflip
