#include "core/jobs/scheduling.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/predict/servable.h"

namespace noflip {
namespace {

// About a minute on two cores, in which MiniLM's 90 MB answer 45,000 short texts.
constexpr double kMaxShortWork = 90 * 45'000;
// An encoder's size is not known before it is fetched, so it counts as a base-size one.
constexpr double kUnknownMegabytes = 500;
constexpr double kPassesPerTrainingStep = 3.5;
constexpr double kPassesPerSweep = Alpha::kGridSteps + 1;

bool Trains(const v1::Job& job) {
  return job.kind() == v1::Job::KIND_TRAIN || job.kind() == v1::Job::KIND_UPDATE;
}

double TrainingPasses(const v1::Recipe& recipe, double rows) {
  const double epochs = recipe.has_epochs()
                            ? recipe.epochs()
                            : std::clamp(6 * std::sqrt(1000 / std::max(rows, 1.0)), 3.0, 50.0);
  return kPassesPerTrainingStep * rows * epochs * std::max(1, recipe.soup());
}

// Whether the job changes what is live, so that a later job of its model must see the result.
bool Releases(Catalog& catalog, const v1::Job& job) {
  const JobSpec spec = GetSpec(catalog, job);
  return spec.train_update().auto_release() || spec.pair().auto_release() ||
         !catalog.Find<v1::Model>(job.model(), job.model());
}

}  // namespace

double EstimateWork(Catalog& catalog, const JobSpec& spec,
                    const std::map<std::string, size_t>& given_rows) {
  const auto given = [&](const std::string& name) {
    return given_rows.contains(name) ? static_cast<double>(given_rows.at(name)) : 0;
  };
  if (spec.has_train())
    return kUnknownMegabytes * TrainingPasses(spec.train().recipe(), given("train"));
  // Only one of these is set.
  const std::string model = spec.train_update().model() + spec.pair().model() +
                            spec.sweep().model() + spec.evaluate().model();
  if (model.empty()) return 0;
  const absl::StatusOr<Servable> live = Resolve(catalog, model, {});
  if (!live.ok()) return 0;
  const auto stored = [&](const std::string& dataset) {
    return catalog.Find<v1::Dataset>("", dataset).value_or(v1::Dataset()).rows();
  };
  double passes = given("data") * (1 + std::max(1, spec.sweep().alphas_size()));
  if (spec.has_train_update() || spec.has_pair())
    passes += kPassesPerSweep * (stored(live->dev_dataset()) + given("dev") + given("train") / 5);
  if (spec.has_train_update()) {
    passes += TrainingPasses(spec.train_update().recipe(),
                             stored(live->train_dataset()) + given("train") + given("unlabelled"));
  }
  return passes * static_cast<double>(live->new_side.record.size_bytes()) / 1e6;
}

std::optional<v1::Job> PickJob(Catalog& catalog, JobLane lane, std::span<const v1::Job> unfinished,
                               bool shared, absl::FunctionRef<bool(const v1::Job&)> is_free) {
  std::optional<v1::Job> shortest;
  double least = kMaxShortWork;
  std::set<std::string> earlier;    // The models that have an earlier unfinished job.
  std::set<std::string> releasing;  // Those of them whose next job must wait for a release.
  for (const v1::Job& job : unfinished) {
    const bool releases = Releases(catalog, job);
    const bool must_wait =
        releasing.contains(job.model()) || (releases && earlier.contains(job.model()));
    const bool own_kind = lane == JobLane::kShort || Trains(job) == (lane == JobLane::kTraining);
    if (own_kind) earlier.insert(job.model());
    if (own_kind && releases) releasing.insert(job.model());
    // On a cluster, the other workers' lanes take a model's jobs side by side.
    if (!own_kind || (must_wait && (lane == JobLane::kShort || !shared)) || !is_free(job)) continue;
    if (lane != JobLane::kShort) return job;
    const double work = GetSpec(catalog, job).work();
    if (work == 0 || work >= least) continue;
    shortest = job;
    least = work;
  }
  return shortest;
}

}  // namespace noflip
