#include "client/report/measurements.h"

#include <ranges>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/advice.h"
#include "client/cli/job.h"
#include "client/rpc/methods.h"

namespace noflip::client {
namespace {

// A model may have twenty times as much feedback, and two passes over that would keep whoever is on
// call waiting for figures that they did not ask for.
constexpr int kMaxFeedbackRowsMeasured = 5000;

// What is evaluated, as a request without rows.
struct Subject {
  std::string id;
  v1::EvaluateRequest request;
  std::string dev_dataset;
};

struct NamedRows {
  std::string key;
  std::string name;
  RowSources sources;
};

Subject LiveSubject(const Report& report) {
  Subject live{.id = report.model.release()};
  live.request.set_release(live.id);
  for (const v1::Release& release : report.releases) {
    if (release.id() == live.id) live.dev_dataset = release.dev_dataset();
    if (!release.pruned() && release.kind() != v1::Release::KIND_CANARY)
      live.request.set_baseline(release.id());
  }
  return live;
}

// The subject that the command names comes first.
absl::StatusOr<std::vector<Subject>> FindSubjects(Invocation& run, const Report& report) {
  const Subject live = LiveSubject(report);
  std::vector<Subject> subjects = {live};
  if (report.update && report.update->id() != report.model.update()) {
    Subject update{.id = report.update->id(), .dev_dataset = report.update->dev_dataset()};
    update.request.set_update(update.id);
    update.request.set_baseline(live.id);
    subjects.insert(run.arguments().Has("--update") ? subjects.begin() : subjects.end(), update);
  }
  if (run.arguments().Has("--checkpoint")) {
    v1::GetCheckpointRequest lookup;
    lookup.set_model(run.model());
    lookup.set_id(run.arguments().Text("--checkpoint"));
    ASSIGN_OR_RETURN(const v1::Checkpoint found, run.Call(kGetCheckpoint, lookup));
    Subject checkpoint{
        .id = found.id(),
        .dev_dataset = found.dev_dataset().empty() ? live.dev_dataset : found.dev_dataset()};
    if (checkpoint.dev_dataset.empty() && !run.arguments().Has("--data")) {
      return absl::FailedPreconditionError(absl::StrCat(
          found.id(), " has no dev rows, nor has the live release; give rows with --data"));
    }
    checkpoint.request.set_checkpoint(checkpoint.id);
    checkpoint.request.set_baseline(live.id);
    subjects.insert(subjects.begin(), checkpoint);
  }
  return subjects;
}

std::vector<NamedRows> RowsFor(const Subject& subject, const v1::Model& model,
                               const RowSources& data) {
  std::vector<NamedRows> all;
  if (!data.empty()) {
    const auto names = data | std::views::transform(&v1::RowSource::name);
    all.push_back({"data", absl::StrJoin(names.begin(), names.end(), ", "), data});
  }
  if (!subject.dev_dataset.empty())
    all.emplace_back("dev", "dev rows").sources.Add()->set_dataset(subject.dev_dataset);
  if (subject.id == model.release() && model.feedback_rows() > 0)
    all.emplace_back("feedback", "feedback").sources.Add()->set_collected(v1::COLLECTED_FEEDBACK);
  return all;
}

absl::StatusOr<v1::Job> EvaluateOn(Invocation& run, const v1::Model& model, const Subject& subject,
                                   const NamedRows& rows) {
  const bool is_feedback = rows.key == "feedback";
  if (is_feedback && model.feedback_rows() > kMaxFeedbackRowsMeasured) {
    return absl::FailedPreconditionError(
        "a report measures up to 5,000 rows of feedback; for more, use the console, or make them a "
        "dataset with `noflip datasets add --from feedback` and give that as --data");
  }
  // The page knows these jobs by the start of their ids, and leaves them out of its list.
  const std::string unique = run.arguments().Has("--request-id")
                                 ? run.arguments().Text("--request-id")
                                 : absl::StrCat(absl::GetCurrentTimeNanos());
  v1::EvaluateRequest request = subject.request;
  request.set_model(model.name());
  *request.mutable_data() = rows.sources;
  request.set_request_id(absl::StrCat("report/", unique, "/", subject.id, "/", rows.key));
  ASSIGN_OR_RETURN(v1::Job job, run.Call(kEvaluate, std::move(request)));
  ASSIGN_OR_RETURN(job, AwaitJob(run, std::move(job)));
  // A report gets passed around, and the texts of feedback may be personal data.
  if (is_feedback) {
    job.mutable_evaluation()->clear_negative_flip_rows();
    job.mutable_evaluation()->clear_positive_flip_rows();
    job.mutable_evaluation()->clear_wrong_rows();
  }
  return job;
}

}  // namespace

absl::StatusOr<std::vector<Measurement>> Measure(Invocation& run, const Report& report,
                                                 const RowSources& data) {
  ASSIGN_OR_RETURN(const std::vector<Subject> subjects, FindSubjects(run, report));
  const bool first_is_required = !data.empty() || run.arguments().Has("--checkpoint");
  std::vector<Measurement> measurements;
  // Every job would fail, and a failed job can raise an alert of its own.
  if (!report.model.problem().empty() && !first_is_required) return measurements;
  for (const Subject& subject : subjects) {
    for (const NamedRows& rows : RowsFor(subject, report.model, data)) {
      const absl::StatusOr<v1::Job> job = EvaluateOn(run, report.model, subject, rows);
      if (first_is_required && measurements.empty()) RETURN_IF_ERROR(job.status());
      measurements.push_back({subject.id, rows.key, rows.name, job.value_or(v1::Job())});
      if (job.ok()) continue;
      const std::string cause = DescribeError(job.status());
      measurements.back().job.mutable_error()->set_message(cause);
      Warn(absl::StrCat(subject.id, " was not measured on ", rows.name, ": ", cause));
    }
  }
  return measurements;
}

}  // namespace noflip::client
