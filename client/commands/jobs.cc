#include "client/cli/job.h"
#include "client/cli/resource.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/view/figures.h"
#include "client/view/table.h"

namespace noflip::client {
namespace {

std::string Tabulate(const v1::ListJobsResponse& all) {
  Table table({{"job"}, {"model"}, {"kind"}, {"state"}, {"made"}, {"by"}, {"error"}});
  for (const v1::Job& job : all.jobs()) {
    table.Add({job.id(), job.model(), EnumWord(v1::Job::Kind_Name(job.kind())), DescribeState(job),
               Time(job.create_time()), job.caller(), DescribeJobError(job)});
  }
  return table.Render();
}

std::string Describe(const v1::Job& job) {
  const std::string resumed = absl::StrCat(", from step ", job.resumed_step());
  return absl::StrCat(
      "Job ", job.id(), ": ", EnumWord(v1::Job::Kind_Name(job.kind())), " ", job.model(), "\n",
      Fields({{"state", DescribeState(job)},
              {"error", DescribeJobError(job)},
              {"result", job.has_update() ? job.update().id() : job.checkpoint().id()},
              {"attempt", If(job.attempt() > 1,
                             absl::StrCat(job.attempt(), If(job.resumed_step() > 0, resumed)))},
              {"request id", job.request_id()},
              {"made", TimeAndCaller(job.create_time(), job.caller())},
              {"started", Time(job.start_time())},
              {"ended", Time(job.end_time())}}));
}

absl::Status Watch(Invocation& run) {
  ASSIGN_OR_RETURN(v1::Job job, Resource::CallById(run, kGetJob));
  return FollowJob(run, std::move(job));
}

absl::Status Cancel(Invocation& run) {
  ASSIGN_OR_RETURN(const v1::Job job, Resource::CallById(run, kCancelJob));
  const std::string_view outcome = job.state() == v1::Job::STATE_CANCELLED ? " is cancelled"
                                   : !job.done()                           ? " is stopping"
                                                                           : " had already ";
  const bool late = job.done() && job.state() != v1::Job::STATE_CANCELLED;
  run.Show(job, absl::StrCat("Job ", job.id(), outcome, If(late, DescribeState(job)), "\n"));
  return absl::OkStatus();
}

}  // namespace

Command JobsCommand() {
  const Resource job{"job", "j7", /*in_model=*/false};
  return {.name = "jobs",
          .summary = "Training and other work that outlives a command",
          .subcommands = {
              job.List(kListJobs, Tabulate), job.Show(kGetJob, Describe),
              job.ById("watch", "Wait for a job, and end as the command that started it", Watch),
              job.ById("cancel", "Stop a job", Cancel)}};
}

}  // namespace noflip::client
