#include <gmock/gmock.h>

#include <fstream>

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

class StoreTest : public testing::Test {
 protected:
  void Reopen() {
    registry_.reset();
    registry_ = Registry::Open(folder_.path()).value();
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

  ScratchFolder folder_;
  std::unique_ptr<Registry> registry_;
};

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
    registry_->Collect();
    EXPECT_EQ(registry_->blobs().Get(digest)->view(), "content");
  }
  registry_->Collect();
  EXPECT_FALSE(registry_->blobs().Has(digest));
}

TEST_F(StoreTest, ADamagedBlobIsRefusedAndWritingItAgainMendsIt) {
  const Files files = {{"a", Bytes("content")}};
  const std::string digest = registry_->blobs().Put(files)->digests().at("a");
  std::ofstream(folder_.path() / "blobs" / digest) << "contend";
  Reopen();
  EXPECT_THAT(registry_->blobs().Get(digest), Fails(StatusCode::kDataLoss, "damaged"));
  ASSERT_OK(registry_->blobs().Put(files));
  Reopen();
  EXPECT_EQ(registry_->blobs().Get(digest)->view(), "content");
}

TEST_F(StoreTest, ABlobThatChangesAfterItWasReadIsRefused) {
  const std::string digest = registry_->blobs().Put({{"a", Bytes("content")}})->digests().at("a");
  ASSERT_OK(registry_->blobs().Get(digest));
  std::ofstream(folder_.path() / "blobs" / digest) << "cut";
  EXPECT_THAT(registry_->blobs().Get(digest), Fails(StatusCode::kDataLoss, "damaged"));
}

TEST_F(StoreTest, NothingIsCollectedWhileAnotherReaderOfTheFolderPausesIt) {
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
  ASSERT_OK_AND_ASSIGN(const StoreReport report, VerifyStore(folder_.path()));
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

TEST_F(StoreTest, AMissingDatabaseDoesNotCostTheBlobs) {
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
