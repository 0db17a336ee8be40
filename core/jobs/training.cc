#include "core/jobs/training.h"

#include <algorithm>
#include <cmath>

#include "core/base/wording.h"
#include "core/train/train.h"
#include "core/weights/folder.h"

namespace noflip {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kTrainingPerSaving = 20;
constexpr int kFewRowsForLabel = 3;

v1::Recipe RecordOf(const Recipe& recipe) {
  v1::Recipe record;
  record.set_method(recipe.method);
  record.set_epochs(recipe.epochs);
  record.set_learning_rate(recipe.learning_rate);
  record.set_head_learning_rate(recipe.head_learning_rate);
  record.set_batch_size(recipe.batch_size);
  record.set_seed(recipe.seed);
  return record;
}

// Stores `files` with the job, in place of its training state.
absl::Status SaveProgress(JobContext& job, std::string_view prefix, const Attachments& files,
                          int64_t step) {
  job.attachments().erase(std::string(kTrainingState));
  PutUnder(prefix, files, job.attachments());
  job.spec().set_saved_step(static_cast<int>(step));
  job.spec().set_crashes(0);
  RETURN_IF_ERROR(job.Save());
  job.registry().Collect();
  return absl::OkStatus();
}

// Sets `step` to the steps done.
absl::StatusOr<NetworkPtr> TrainResumably(JobContext& job, const NetworkPtr& start,
                                          const std::vector<std::string>& labels, const Rows& rows,
                                          const Recipe& recipe, int64_t& step) {
  std::vector<Example> examples;
  examples.reserve(rows.size());
  for (const v1::Row& row : rows) examples.push_back({row.text(), row.label()});

  const Pace pace = job.Stage("training");
  Clock::time_point saved = Clock::now();
  Clock::time_point saving;
  std::chrono::duration<double> interval = job.options().save_every;
  bool first_report = true;
  TrainHooks hooks{.yield = pace.yield};
  hooks.progress = [&](int64_t done, int64_t total) {
    step = done;
    if (std::exchange(first_report, false)) job.job().set_resumed_step(static_cast<int>(done));
    const absl::Status status = pace.progress(done, total);
    return absl::IsUnavailable(status) ? absl::OkStatus() : status;  // A stop waits for `save`.
  };
  hooks.should_save = [&] {
    saving = Clock::now();
    return saving - saved >= interval || absl::IsUnavailable(job.Check());
  };
  hooks.save = [&](const Bytes& state) -> absl::Status {
    ASSIGN_OR_RETURN(const HeldBlobs held,
                     job.registry().blobs().Put({{std::string(kTrainingState), state}}));
    RETURN_IF_ERROR(SaveProgress(job, "", held.digests(), step + 1));
    saved = Clock::now();
    interval = std::max<decltype(interval)>(job.options().save_every,
                                            kTrainingPerSaving * (saved - saving));
    return job.Check();
  };
  if (const auto state = job.attachments().find(kTrainingState); state != job.attachments().end()) {
    hooks.resume = job.registry().blobs().Get(state->second).value_or(Bytes());
  }
  return Train(start, labels, examples, recipe, job.runtime().device, hooks);
}

}  // namespace

absl::Status CheckRecipe(const v1::Recipe& recipe) {
  RETURN_IF_ERROR(CheckMethod(recipe.method()));
  if (recipe.has_epochs() && (recipe.epochs() < 1 || recipe.epochs() > 1000)) {
    return absl::InvalidArgumentError(
        absl::StrCat("epochs must be from 1 to 1,000, not ", recipe.epochs()));
  }
  if (recipe.has_batch_size() && (recipe.batch_size() < 1 || recipe.batch_size() > 1024)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the batch size must be from 1 to 1,024, not ", recipe.batch_size()));
  }
  for (const double rate : {recipe.learning_rate(), recipe.head_learning_rate()}) {
    if (std::isfinite(rate) && rate >= 0) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("a learning rate must be 0 or more, not ", rate));
  }
  return absl::OkStatus();
}

Recipe WithRequest(Recipe defaults, const v1::Recipe& request) {
  Recipe recipe = std::move(defaults);
  if (!request.method().empty()) recipe.method = request.method();
  if (request.has_epochs()) recipe.epochs = request.epochs();
  if (request.has_learning_rate()) recipe.learning_rate = request.learning_rate();
  if (request.has_head_learning_rate()) recipe.head_learning_rate = request.head_learning_rate();
  if (request.has_batch_size()) recipe.batch_size = request.batch_size();
  recipe.seed = request.has_seed() ? request.seed() : kDefaultSeed;
  return recipe;
}

std::vector<std::string> LabelsToTrain(const Network& start, const Splits& rows,
                                       std::vector<std::string>& warnings) {
  const std::vector<std::string> in_train = LabelsOf(rows.train);
  std::set<std::string> added(in_train.begin(), in_train.end());
  for (const v1::Row& row : rows.dev) added.insert(row.label());
  for (const std::string& label : start.labels()) added.erase(label);
  std::vector<std::string> untaught;
  std::ranges::set_difference(added, in_train, std::back_inserter(untaught));
  if (!untaught.empty()) {
    warnings.push_back(
        absl::StrCat("these labels have dev rows but no train rows, so they are not "
                     "learnt: ",
                     ListedQuoted(untaught)));
  }
  std::vector<std::string> rare;
  for (const std::string& label : start.labels().empty() ? std::set<std::string>() : added) {
    const auto count = std::ranges::count(rows.train, label, &v1::Row::label);
    if (count > 0 && count < kFewRowsForLabel) rare.push_back(label);
  }
  if (!rare.empty()) {
    warnings.push_back(
        absl::StrCat("it adds labels that have only a row or two, and may be typing errors: ",
                     ListedQuoted(rare)));
  }
  std::vector<std::string> labels = start.labels();
  labels.insert(labels.end(), added.begin(), added.end());
  return labels;
}

absl::StatusOr<NewCheckpoint> TrainCheckpoint(JobContext& job, const NetworkPtr& start,
                                              const std::vector<std::string>& labels,
                                              const Splits& rows, const Recipe& recipe) {
  ASSIGN_OR_RETURN(const Files earlier, job.ReadFiles(kTrainedFiles));
  int64_t step = job.spec().saved_step();
  ASSIGN_OR_RETURN(const NetworkPtr trained,
                   earlier.empty() ? TrainResumably(job, start, labels, rows.train, recipe, step)
                                   : ReadStoredFolder(earlier));
  job.Stage("saving");
  const auto origin =
      start->labels().empty() ? v1::Checkpoint::ORIGIN_TRAINED : v1::Checkpoint::ORIGIN_CANDIDATE;
  Splits recorded = rows;
  const auto repeats = std::ranges::unique(recorded.train, {}, &v1::Row::text);
  recorded.train.erase(repeats.begin(), repeats.end());
  ASSIGN_OR_RETURN(NewCheckpoint checkpoint, WriteCheckpoint(job, *trained, origin, recorded));
  *checkpoint.record().mutable_recipe() = RecordOf(recipe);
  RETURN_IF_ERROR(SaveProgress(job, kTrainedFiles, checkpoint.stored.files, step));
  return checkpoint;
}

}  // namespace noflip
