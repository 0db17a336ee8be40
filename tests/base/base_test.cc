#include <cmath>
#include <filesystem>

#include "absl/synchronization/notification.h"
#include "core/base/alpha.h"
#include "core/base/atomic_file.h"
#include "core/base/bytes.h"
#include "core/base/error_info.h"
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

TEST(ErrorInfoTest, AboutKeepsTheReasonAndTheAdviceCanBeReplaced) {
  const absl::Status error = About(
      "m", WithReason(Refuse("no rows"), {"NO_ROWS", "give {what} as `dev`"}, {{"what", "a b"}}));
  EXPECT_EQ(error.message(), "m: no rows; give 'a b' as `dev`");
  EXPECT_EQ(ErrorInfoOf(error).reason, "NO_ROWS");
  EXPECT_EQ(ErrorInfoOf(error).Value("what"), "a b");
  EXPECT_EQ(MessageWithAdvice(error, "Try later"), "m: no rows. Try later");
}

TEST(ErrorInfoTest, ALongMessageLosesWholeCharactersOfItsCauseAndKeepsItsAdvice) {
  const absl::Status error = WithReason(Refuse("ééééé"), {"LONG", "retry"});
  EXPECT_EQ(MessageWithin(error, 12), "éé; retry");
  EXPECT_EQ(MessageWithin(Refuse("a\xff"), 12), "a\\xff");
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
  EXPECT_EQ(ShellQuote("alarm_set"), "alarm_set");
  EXPECT_EQ(ShellQuote("it's $(x)"), "'it'\\''s $(x)'");
  EXPECT_EQ(ShellQuote("a'\\\nb"), "$'a\\'\\\\\\nb'");
  EXPECT_EQ(ShellQuote(""), "''");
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
    const std::jthread fast = RunPeriodically(std::chrono::milliseconds(1), [&] {
      if (++runs == 3) third_run.Notify();
    });
    const std::jthread slow = RunPeriodically(std::chrono::hours(24), [&] { ++slow_runs; });
    third_run.WaitForNotification();
  }
  EXPECT_GE(runs, 3);
  EXPECT_EQ(slow_runs, 0);
}

}  // namespace
}  // namespace noflip
