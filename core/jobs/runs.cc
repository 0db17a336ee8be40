#include "core/jobs/runs.h"

#include <algorithm>
#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "core/conflicts/strategies.h"
#include "core/weights/blend.h"
#include "core/weights/folder.h"
#include "core/weights/head_rows.h"

namespace noflip {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kTrainingPerSaving = 20;
constexpr std::string_view kTeacherFiles = "teacher/";

// Saves a training's progress with its job.
class Saver {
 public:
  explicit Saver(JobContext& job) : job_(job), interval_(job.options().save_every) {}

  bool Due() const { return Clock::now() - saved_ >= interval_; }

  // Stores `files` under `prefix`, in place of the training state.
  absl::Status Save(std::string_view prefix, const Files& files) {
    const Clock::time_point began = Clock::now();
    job_.SetSaving(true);
    const absl::Cleanup saved = [this] { job_.SetSaving(false); };
    ASSIGN_OR_RETURN(const HeldBlobs held, job_.registry().blobs().Put(files));
    job_.attachments().erase(std::string(kTrainingState));
    PutUnder(prefix, held.digests(), job_.attachments());
    JobSpec& spec = job_.spec();
    spec.set_training_seconds(spec.training_seconds() + Seconds(began - saved_).count());
    spec.set_crashes(0);
    RETURN_IF_ERROR(job_.Save());
    job_.registry().Collect();
    saved_ = Clock::now();
    interval_ = std::max<Seconds>(job_.options().save_every, kTrainingPerSaving * (saved_ - began));
    return job_.Check();
  }

 private:
  JobContext& job_;
  Seconds interval_;
  Clock::time_point saved_ = Clock::now();
};

// `step` follows the steps done, and starts below 0.
TrainHooks HooksFor(JobContext& job, const Pace& pace, Saver& saver, int64_t& step) {
  TrainHooks hooks{.check = [&job] { return job.Check(); }, .yield = pace.yield};
  hooks.progress = [&job, &step, pace](int64_t done, int64_t total) {
    if (step < 0) job.job().set_resumed_step(static_cast<int>(done));
    step = done;
    const absl::Status status = pace.progress(done, total);
    return absl::IsUnavailable(status) ? absl::OkStatus() : status;  // A stop waits for `save`.
  };
  hooks.should_save = [&] { return saver.Due() || absl::IsUnavailable(job.Check()); };
  hooks.save = [&](const Bytes& state) {
    job.spec().set_saved_step(static_cast<int>(step + 1));
    return saver.Save("", {{std::string(kTrainingState), state}});
  };
  if (const auto state = job.attachments().find(kTrainingState); state != job.attachments().end()) {
    hooks.resume = job.registry().blobs().Get(state->second).value_or(Bytes());
  }
  return hooks;
}

absl::StatusOr<NetworkPtr> ReadSaved(JobContext& job, std::string_view prefix) {
  ASSIGN_OR_RETURN(const Files files, job.ReadFiles(prefix));
  return ReadStoredFolder(files);
}

NetworkPtr FirstHead(const Network& network, size_t size) {
  std::vector<int64_t> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<std::string> labels = network.labels();
  labels.resize(size);
  return network.With(std::move(labels), PickHeadRows(network.config(), network.weights(), rows));
}

}  // namespace

std::vector<Example> ExamplesOf(const Rows& rows) {
  std::vector<Example> examples;
  examples.reserve(rows.size());
  for (const v1::Row& row : rows) examples.push_back(ExampleOf(row));
  return examples;
}

absl::StatusOr<NetworkPtr> TrainRuns(JobContext& job, const Course& course, const Rows& dev) {
  const std::vector<std::string_view> unlabelled = TextsOf(course.unlabelled);
  const std::vector<std::string_view> held_out = TextsOf(dev);
  const Runs& runs = course.runs;
  Saver saver(job);
  Pace pace;
  int64_t step = -1;
  for (int run = job.spec().runs_done(); run < runs.count(); ++run) {
    const int member = run % runs.soup;
    const bool taught = run >= runs.soup;
    if (member == 0 || step < 0) pace = job.Stage(taught ? "self-training" : "training");
    Guidance guidance{.importance = course.importance,
                      .unlabelled = unlabelled,
                      .held_out = held_out,
                      .second_head = course.second_head};
    if (taught) {
      ASSIGN_OR_RETURN(guidance.teacher, ReadSaved(job, kTeacherFiles));
    }
    ASSIGN_OR_RETURN(
        NetworkPtr mean,
        Train(course.start, course.labels, course.examples, runs.At(run), job.runtime().device,
              HooksFor(job, pace.Step(member, runs.soup), saver, step), guidance));
    if (course.second_head > 0) mean = FirstHead(*mean, course.second_head);
    const std::string_view prefix = run < runs.count() - runs.soup ? kTeacherFiles : kTrainedFiles;
    if (member > 0) {
      ASSIGN_OR_RETURN(const NetworkPtr earlier, ReadSaved(job, prefix));
      ASSIGN_OR_RETURN(const Alpha share, Alpha::From(member / (member + 1.0)));
      ASSIGN_OR_RETURN(mean, BlendNetworks(earlier, mean, share));
    }
    ASSIGN_OR_RETURN(const Files files, WriteFolder(*mean));
    job.spec().set_runs_done(run + 1);
    job.spec().set_saved_step(static_cast<int>(step));
    RETURN_IF_ERROR(saver.Save(prefix, files));
  }
  return ReadSaved(job, kTrainedFiles);
}

}  // namespace noflip
