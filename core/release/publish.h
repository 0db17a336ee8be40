#pragma once

#include <optional>
#include <string>

#include "core/flips/answer_table.h"
#include "core/serving/runtime.h"

// The one path by which anything goes live: warm, commit, swap.
namespace noflip {

// A release that has passed its checks.
struct Plan {
  Target from;  // What was live when it was checked.
  Target to;
  std::optional<AnswerTable> dev;  // Has a column at the alpha of `to`.
  v1::Release release;
};

// A plan whose release has what follows from the two targets.
Plan Draft(v1::Release::Kind kind, Target from, Target to);

// Takes the dev answers that are stored under `key`, if they can be read and have the plan's alpha.
void TakeStoredAnswers(Registry& registry, const Key& key, Plan& plan);

// The start of every call that makes a release. `earlier` is set if it is the retry of one that
// did.
struct Start {
  std::optional<v1::Release> earlier;
  Target live;  // With its release.
};
absl::StatusOr<Start> StartRelease(Runtime& runtime, const Call& call, const std::string& model,
                                   std::string_view etag, std::string_view reason);

// Makes the plan live, or with `validate_only` shows its effect. ABORTED if the model has changed
// since `plan.from` was read. The pins are checked after the swap, and a plan without dev
// answers is measured after it, so that neither delays a fix.
absl::StatusOr<v1::Release> Publish(Runtime& runtime, const Call& call, Plan plan,
                                    bool validate_only);

// For a call that asks for what is live already: that release, with a warning.
absl::StatusOr<v1::Release> KeepLive(Runtime& runtime, const Call& call, const Start& start,
                                     bool validate_only);

// Creates the model of `checkpoint`, which is in the catalog, and serves that. `answers` are the
// attachments of its dev figures. Warm its blend before the transaction, and refresh it after.
void AddFirstRelease(Catalog& catalog, StoredCheckpoint& checkpoint, const Attachments& answers,
                     std::string_view caller);

}  // namespace noflip
