#include "core/serving/problems.h"

#include <algorithm>

#include "core/predict/servable.h"

namespace noflip {
namespace {

struct NeededBlob {
  v1::Problem::Kind kind;
  std::string consequence;  // What goes wrong if it is lost.
  std::string digest;
};

void NeedWeights(const Servable& target, v1::Problem::Kind kind, const std::string& consequence,
                 std::vector<NeededBlob>& needed) {
  std::vector<const StoredCheckpoint*> sides = {&target.old_side, &target.new_side};
  const std::vector<EarlierModel> behind = target.EarlierModelsAt(target.alpha);
  for (const EarlierModel& earlier : behind) sides.push_back(&earlier.checkpoint);
  for (const StoredCheckpoint* side : sides) {
    for (const auto& [name, digest] : side->files) needed.push_back({kind, consequence, digest});
  }
  needed.push_back({kind, consequence, target.fisher});
}

absl::StatusOr<std::vector<NeededBlob>> NeededBlobs(Catalog& catalog, const std::string& model) {
  ASSIGN_OR_RETURN(const Servable live, Resolve(catalog, model, {}));
  const v1::Release& release = *live.release;
  std::vector<NeededBlob> needed;
  NeedWeights(live, v1::Problem::KIND_LIVE_WEIGHTS,
              absl::StrCat("a restart would not find the weights of ", live.Name()), needed);
  for (const Key& key : {KeyOf(release), KeyOf<v1::Update>(model, release.update())}) {
    needed.push_back({v1::Problem::KIND_DEV_ANSWERS,
                      absl::StrCat("the dev answers of ", key.name, " are lost"),
                      catalog.Attachment(key, kAnswersAttachment)});
  }
  for (const std::string& dataset : {release.train_dataset(), release.dev_dataset()}) {
    needed.push_back({v1::Problem::KIND_ROWS,
                      absl::StrCat("the next update needs the rows of ", dataset),
                      catalog.Attachment(KeyOf<v1::Dataset>(model, dataset), kRowsAttachment)});
  }
  if (const std::string& back = release.rollback_target(); !back.empty()) {
    if (const auto target = Resolve(catalog, model, {.release = back}); target.ok()) {
      NeedWeights(*target, v1::Problem::KIND_ROLLBACK_WEIGHTS,
                  absl::StrCat("a rollback needs the weights of ", back), needed);
    }
  }
  return needed;
}

}  // namespace

absl::StatusOr<std::vector<v1::Problem>> FindProblems(Registry& registry,
                                                      const std::string& model) {
  ASSIGN_OR_RETURN(const std::vector<NeededBlob> needed,
                   registry.Read([&](Catalog& catalog) { return NeededBlobs(catalog, model); }));
  std::vector<v1::Problem> problems;
  std::map<std::string, absl::Status> states = {{"", absl::OkStatus()}};
  for (const auto& [kind, consequence, digest] : needed) {
    if (!states.contains(digest)) states[digest] = registry.blobs().Probe(digest);
    const absl::Status& state = states[digest];
    if (absl::IsUnavailable(state)) return state;
    if (state.ok() || std::ranges::count(problems, kind, &v1::Problem::kind) > 0) continue;
    v1::Problem& problem = problems.emplace_back();
    problem.set_kind(kind);
    problem.set_message(absl::StrCat(consequence, ": ", state.message()));
  }
  return problems;
}

}  // namespace noflip
