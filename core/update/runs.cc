#include "core/update/runs.h"

#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "core/checkpoint/blend.h"
#include "core/checkpoint/folder.h"
#include "core/checkpoint/head_rows.h"
#include "core/conflicts/strategies.h"

namespace noflip {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Training runs for at least this many times as long as saving its state takes.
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

// The hooks keep `step` at the number of steps done. It must start below 0.
TrainHooks HooksFor(JobContext& job, const ProgressCallback& progress, Saver& saver,
                    int64_t& step) {
  TrainHooks hooks{.check = [&job] { return job.Check(); }, .yield = progress.yield};
  hooks.progress = [&job, &step, progress](int64_t done, int64_t total) {
    if (step < 0) job.job().set_resumed_step(static_cast<int>(done));
    step = done;
    const absl::Status status = progress.report(done, total);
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

absl::StatusOr<CheckpointPtr> ReadSaved(JobContext& job, std::string_view prefix) {
  ASSIGN_OR_RETURN(const Files files, job.ReadFiles(prefix));
  return ReadStoredFolder(files);
}

CheckpointPtr FirstHead(const LoadedCheckpoint& checkpoint, size_t size) {
  std::vector<int64_t> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<std::string> labels = checkpoint.labels();
  labels.resize(size);
  return checkpoint.With(std::move(labels),
                         PickHeadRows(checkpoint.config(), checkpoint.weights(), rows));
}

}  // namespace

std::vector<Example> ExamplesOf(const Rows& rows) {
  std::vector<Example> examples;
  examples.reserve(rows.size());
  for (const v1::Row& row : rows) examples.push_back(ExampleOf(row));
  return examples;
}

absl::StatusOr<CheckpointPtr> TrainRuns(JobContext& job, const TrainingSpec& spec,
                                        const Rows& dev) {
  const std::vector<std::string_view> unlabelled = TextsOf(spec.unlabelled);
  const std::vector<std::string_view> held_out = TextsOf(dev);
  const Runs& runs = spec.runs;
  Saver saver(job);
  ProgressCallback progress;
  int64_t step = -1;
  for (int run = job.spec().runs_done(); run < runs.count(); ++run) {
    const int member = run % runs.soup;
    const bool self_training = run >= runs.soup;
    if (member == 0 || step < 0) progress = job.Stage(self_training ? "self-training" : "training");
    AuxiliaryInputs auxiliary{.fisher = spec.fisher,
                              .unlabelled = unlabelled,
                              .held_out = held_out,
                              .second_head = spec.second_head,
                              .probe = spec.probe};
    if (self_training) {
      ASSIGN_OR_RETURN(auxiliary.teacher, ReadSaved(job, kTeacherFiles));
    }
    ASSIGN_OR_RETURN(
        CheckpointPtr mean,
        Train(spec.start, spec.labels, spec.examples, runs.At(run), job.backend(),
              HooksFor(job, progress.Step(member, runs.soup), saver, step), auxiliary));
    if (spec.second_head > 0) mean = FirstHead(*mean, spec.second_head);
    const std::string_view prefix = run < runs.count() - runs.soup ? kTeacherFiles : kTrainedFiles;
    if (member > 0) {
      ASSIGN_OR_RETURN(const CheckpointPtr earlier, ReadSaved(job, prefix));
      ASSIGN_OR_RETURN(const Alpha share, Alpha::From(member / (member + 1.0)));
      ASSIGN_OR_RETURN(mean, BlendCheckpoints(earlier, mean, share));
    }
    ASSIGN_OR_RETURN(const Files files, WriteFolder(*mean));
    job.spec().set_runs_done(run + 1);
    job.spec().set_saved_step(static_cast<int>(step));
    RETURN_IF_ERROR(saver.Save(prefix, files));
  }
  return ReadSaved(job, kTrainedFiles);
}

}  // namespace noflip
