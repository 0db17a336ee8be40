#include "client/cli/job.h"

#include <optional>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/advice.h"
#include "client/rpc/methods.h"
#include "client/view/comparison.h"
#include "client/view/conflicts.h"
#include "client/view/curve.h"
#include "client/view/evaluation.h"
#include "client/view/figures.h"
#include "client/view/progress_line.h"
#include "client/view/resources.h"
#include "core/base/reasons.h"

namespace noflip::client {
namespace {

constexpr int kReconnectMinutes = 5;

std::string Stage(const v1::Job& job) {
  return job.state() == v1::Job::STATE_RUNNING && !job.progress().stage().empty()
             ? job.progress().stage()
             : EnumWord(v1::Job::State_Name(job.state()));
}

std::optional<double> SecondsLeft(const v1::Job& job) {
  if (!job.progress().has_seconds_left()) return std::nullopt;
  return job.progress().seconds_left();
}

absl::Status Watch(Invocation& run, v1::Job& job) {
  ProgressLine progress;
  const std::string how_to_follow =
      absl::StrCat("\n  Watch it:  ", run.Suggest("jobs watch " + job.id()),
                   "\n  Stop it:   ", run.Suggest("jobs cancel " + job.id()));
  const OnInterrupt on_interrupt([&, id = job.id()] {
    progress.Clear();
    Note(absl::StrCat("Job ", id, " goes on in the server.", how_to_follow));
  });
  Note(absl::StrCat("Job ", job.id(), ": ", EnumWord(v1::Job::Kind_Name(job.kind())), " ",
                    job.model()));
  absl::Time last_reply_time = absl::Now();
  bool lost = false;
  const auto take = [&](const v1::Job& latest) {
    job = latest;
    last_reply_time = absl::Now();
    lost = false;
    if (!job.done()) progress.Show(Stage(job), job.progress().fraction(), SecondsLeft(job));
    return absl::OkStatus();
  };
  v1::WatchJobRequest request;
  request.set_id(job.id());
  while (true) {
    // Each watch is short, so that a connection that died silently is noticed.
    absl::Status status = run.server().Receive(kWatchJob, request, take, absl::Minutes(1));
    if (job.done()) return absl::OkStatus();
    if (absl::Now() - last_reply_time > absl::Minutes(kReconnectMinutes)) {
      return absl::UnavailableError(absl::StrCat("no word from the server for ", kReconnectMinutes,
                                                 " minutes. Job ", job.id(),
                                                 " goes on once it is back.", how_to_follow));
    }
    if (absl::IsDeadlineExceeded(status)) continue;
    if (absl::IsResourceExhausted(status)) {  // The server has too many watchers.
      absl::SleepFor(absl::Seconds(1));
      continue;
    }
    if (!status.ok() && !absl::IsUnavailable(status) && !absl::IsCancelled(status)) return status;
    if (!std::exchange(lost, true)) {
      progress.Clear();
      Note("Lost the server; waiting for it to come back.");
    }
    absl::SleepFor(absl::Milliseconds(200));
  }
}

std::string NextAfter(const Invocation& run, const v1::Checkpoint& checkpoint) {
  const std::string& model = checkpoint.model();
  if (checkpoint.release().empty()) {
    return absl::StrCat("\nIt is not live. To blend it with what is: ",
                        run.Suggest(absl::StrCat("pair ", model, " live ", checkpoint.id())), "\n");
  }
  const char* second = checkpoint.input() == v1::TEXT_INPUT_PAIR ? " --text-pair 'another'" : "";
  return absl::StrCat("\nIt is live as ", checkpoint.release(),
                      ".\nNext: ", run.Suggest("predict " + model + " 'some text'" + second), "\n");
}

std::string NextAfter(const Invocation& run, const v1::Update& update) {
  if (update.released()) {
    return absl::StrCat("Released as ", update.release(),
                        ". To undo: ", run.Suggest("rollback " + update.model()), "\n");
  }
  const bool good = update.improves() && (!update.has_gate() || update.gate().passed());
  const std::string confirm = ConfirmFlags(update);
  const std::string which = absl::StrCat(update.model(), " --update ", update.id());
  if (confirm.empty() && update.needs_review()) {
    return absl::StrCat(
        "Nothing is released yet.\nNext: ",
        run.Suggest(update.has_traffic() ? "review " + which + " --out changed.csv"
                                         : "models set " + update.model() + " --keep-texts 10000"),
        If(good, "\nOr, on the dev rows alone: " + run.Suggest("release " + which)), "\n");
  }
  const std::string& stale = update.conflicts().stale_dataset();
  return absl::StrCat(
      If(!stale.empty(), "To check the stale rows: " +
                             run.Suggest("datasets export " + stale + " stale.csv") + "\n"),
      confirm.empty() ? "Nothing is released yet.\nNext: "
                      : "Nothing is released yet. If the change is a mistake, correct the new "
                        "rows, or update with "
                        "--conflicts mix.\nIf it is meant: ",
      run.Suggest(good || (update.improves() && !confirm.empty())
                      ? "release " + which + confirm
                      : "report " + which + " --out report.html"),
      "\n");
}

absl::Status GateRefusal(std::string_view summary, const v1::GateResult& gate) {
  return Refusal(reasons::kGate, absl::StrCat(summary, If(!gate.reasons().empty(), ":\n  "),
                                              absl::StrJoin(gate.reasons(), "\n  ")));
}

absl::Status ShowResult(const Invocation& run, const v1::Job& job) {
  if (job.has_checkpoint()) {
    const v1::Checkpoint& checkpoint = job.checkpoint();
    run.Show(checkpoint, DescribeCheckpoint(checkpoint) + NextAfter(run, checkpoint));
  }
  if (job.has_sweep()) run.Show(job.sweep(), DescribeSweep(job.sweep()));
  if (job.has_comparison()) run.Show(job.comparison(), DescribeComparison(job.comparison()));
  if (job.has_plane()) run.Show(job.plane(), DescribePlane(job.plane()));
  if (job.has_evaluation()) {
    const v1::Evaluation& evaluation = job.evaluation();
    run.Show(evaluation, DescribeEvaluation(evaluation));
    if (evaluation.has_gate() && !evaluation.gate().passed()) {
      return GateRefusal("the gate said no", evaluation.gate());
    }
  }
  if (job.has_update()) {
    const v1::Update& update = job.update();
    run.Show(update, DescribeUpdate(update) + NextAfter(run, update));
    if (run.arguments().Has("--auto-release") && !update.released()) {
      return GateRefusal(update.id() + " was not released", update.gate());
    }
    if (update.has_gate() && !update.gate().passed()) {
      return GateRefusal("the gate said no", update.gate());
    }
  }
  return absl::OkStatus();
}

}  // namespace

Parameter DetachFlag() { return Switch("--detach", "Print the job's id, and do not wait for it"); }

absl::StatusOr<v1::Job> AwaitJob(Invocation& run, v1::Job job) {
  if (!job.done()) RETURN_IF_ERROR(Watch(run, job));
  if (job.state() == v1::Job::STATE_SUCCEEDED) return job;
  if (job.state() == v1::Job::STATE_CANCELLED) {
    return absl::CancelledError(absl::StrCat("job ", job.id(), " was cancelled"));
  }
  return absl::UnknownError(absl::StrCat("job ", job.id(), " failed: ", DescribeJobError(job)));
}

absl::Status FollowJob(Invocation& run, v1::Job job) {
  if (run.arguments().Has("--detach")) {
    run.Show(job, job.id() + "\n");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(job, AwaitJob(run, std::move(job)));
  return ShowResult(run, job);
}

std::string DescribeJobError(const v1::Job& job) {
  const v1::Job::Error& error = job.error();
  return DescribeError(
      WithErrorInfo(absl::UnknownError(error.message()),
                    {error.reason(), {error.metadata().begin(), error.metadata().end()}}));
}

std::string DescribeState(const v1::Job& job) {
  if (job.state() != v1::Job::STATE_RUNNING) return Stage(job);
  return DescribeProgress(Stage(job), job.progress().fraction(), SecondsLeft(job));
}

}  // namespace noflip::client
