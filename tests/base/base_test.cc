#include <cmath>
#include <filesystem>

#include "absl/synchronization/notification.h"
#include "core/base/alpha.h"
#include "core/base/atomic_file.h"
#include "core/base/bytes.h"
#include "core/base/hash.h"
#include "core/base/periodic.h"
#include "core/base/printable.h"
#include "core/base/worker.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

TEST(AlphaTest, RefusesWhatIsNotFromZeroToOne) {
  for (const double value : {-0.01, 1.5, std::nan(""), HUGE_VAL}) {
    EXPECT_THAT(Alpha::From(value), Fails(absl::StatusCode::kInvalidArgument, "from 0"));
  }
}

TEST(AlphaTest, GridPointsEqualTheDecimalsThatPeopleType) {
  EXPECT_EQ(Alpha::OnGrid(3).value(), 0.15);
  EXPECT_EQ(Alpha::OnGrid(7).value(), 0.35);
  EXPECT_EQ(Alpha::OnGrid(Alpha::kGridSteps), Alpha::Old());
}

TEST(HashTest, MatchesThePublishedVector) {
  EXPECT_EQ(Sha256Hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(StableHash("abc"), 0xba7816bf8f01cfeaULL);
}

TEST(AtomicFileTest, LeavesNothingUnlessCommitted) {
  const ScratchFolder folder;
  {
    ASSERT_OK_AND_ASSIGN(AtomicFile file, AtomicFile::Create(folder.path()));
    ASSERT_OK(file.Append("half"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(AtomicFileTest, AReaderKeepsTheContentThatItMapped) {
  const ScratchFolder folder;
  ASSERT_OK(CreateFolder(folder.path() / "a/b/"));
  const auto path = folder.path() / "a/b/file";
  ASSERT_OK(WriteFileAtomically(path, "first"));
  ASSERT_OK_AND_ASSIGN(const Bytes first, Bytes::Map(path));
  ASSERT_OK(WriteFileAtomically(path, "second"));
  ASSERT_OK_AND_ASSIGN(const Bytes second, Bytes::Map(path));
  EXPECT_EQ(first.view(), "first");
  EXPECT_EQ(second.view(), "second");
}

TEST(PrintableTest, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(Printable("café\x1b[2J\n\xff"), "café\\x1b[2J\\n\\xff");
  EXPECT_EQ(Quoted(std::string(81, 'a')), "\"" + std::string(80, 'a') + "...\"");
}

TEST(PrintableTest, ShellWordsStayText) {
  EXPECT_EQ(ShellWord("alarm_set"), "alarm_set");
  EXPECT_EQ(ShellWord("it's $(x)"), "'it'\\''s $(x)'");
  EXPECT_EQ(ShellWord("a'\\\nb"), "$'a\\'\\\\\\nb'");
  EXPECT_EQ(ShellWord(""), "''");
}

TEST(WorkerTest, RunsTasksInOrderAndDropsThosePastItsCapacity) {
  absl::Notification started;
  absl::Notification resume;
  absl::Notification finished;
  std::string order;
  Worker worker(2);
  ASSERT_TRUE(worker.Post([&] {
    started.Notify();
    resume.WaitForNotification();
    order += 'a';
  }));
  started.WaitForNotification();
  EXPECT_TRUE(worker.Post([&] { order += 'b'; }));
  EXPECT_TRUE(worker.Post([&] { finished.Notify(); }));
  EXPECT_FALSE(worker.Post([&] { order += 'c'; }));
  resume.Notify();
  finished.WaitForNotification();
  EXPECT_EQ(order, "ab");
}

TEST(PeriodicTest, RepeatsItsTaskAndStopsWithoutWaitingForThePeriod) {
  absl::Notification third_run;
  int runs = 0;
  int slow_runs = 0;
  {
    const std::jthread fast = Every(std::chrono::milliseconds(1), [&] {
      if (++runs == 3) third_run.Notify();
    });
    const std::jthread slow = Every(std::chrono::hours(24), [&] { ++slow_runs; });
    third_run.WaitForNotification();
  }
  EXPECT_GE(runs, 3);
  EXPECT_EQ(slow_runs, 0);
}

}  // namespace
}  // namespace noflip
