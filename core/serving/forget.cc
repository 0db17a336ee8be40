#include "core/serving/forget.h"

#include <algorithm>

#include "absl/log/log.h"
#include "core/base/printable.h"
#include "core/base/text_pair.h"
#include "core/base/wording.h"
#include "core/data/label_spelling.h"
#include "core/flips/count.h"
#include "core/store/collected_rows.h"
#include "core/store/datasets.h"
#include "core/store/trash.h"

namespace noflip {
namespace {

// Where records of a kind are kept: in the model, and in deleted models of the same name, which
// could be restored.
absl::StatusOr<std::vector<Key>> PlacesOf(Registry& registry, std::string_view kind,
                                          const std::string& model) {
  return registry.Read([&](Catalog& catalog) -> absl::StatusOr<std::vector<Key>> {
    std::vector<Key> found = ScopesInTrash(catalog, model, kind);
    if (found.empty()) RETURN_IF_ERROR(catalog.GetModel(model).status());
    found.push_back({std::string(kind), model});
    return found;
  });
}

absl::StatusOr<int> EraseEverywhere(Registry& registry, std::string_view kind,
                                    const std::string& model,
                                    absl::FunctionRef<bool(const store::v1::CollectedRow&)> due) {
  ASSIGN_OR_RETURN(const std::vector<Key> places, PlacesOf(registry, kind, model));
  int erased = 0;
  for (const Key& place : places) {
    ASSIGN_OR_RETURN(const int some, EraseCollectedRows(registry, place.kind, place.scope, due));
    erased += some;
  }
  return erased;
}

// A pair matches as a whole, or by either of its texts.
bool IsAmong(const Texts& keys, std::string_view text) {
  const auto [first, second] = SplitPair(text);
  return keys.contains(SpellingKey(text)) ||
         (!second.empty() &&
          (keys.contains(SpellingKey(first)) || keys.contains(SpellingKey(second))));
}

// Returns whether the evaluation listed any row with one of the texts. Its figures stay.
bool RemoveListedRows(const Texts& keys, v1::Evaluation& evaluation) {
  bool any = false;
  for (auto* rows : {evaluation.mutable_negative_flip_rows(),
                     evaluation.mutable_positive_flip_rows(), evaluation.mutable_wrong_rows()}) {
    const auto removed = std::ranges::remove_if(
        *rows, [&](const v1::FlippedRow& row) { return IsAmong(keys, row.text()); });
    any |= !removed.empty();
    rows->erase(removed.begin(), removed.end());
  }
  return any;
}

// An evaluation of feedback, which the console asks for, keeps some of its rows in the job's
// result.
absl::Status EraseFromEvaluations(Registry& registry, const std::string& model, const Texts& keys) {
  constexpr int kResultsAtOnce = 8;  // Each may have megabytes, and other writes wait meanwhile.
  ASSIGN_OR_RETURN(const std::vector<Key> places, PlacesOf(registry, kResultKind, model));
  for (const Key& place : places) {
    for (int64_t before = INT64_MAX; before > 0;) {
      RETURN_IF_ERROR(registry.WriteUrgently([&](Catalog& catalog) {
        const auto page = catalog.records().List(place.kind, place.scope, before, kResultsAtOnce);
        for (const Record& record : page) {
          v1::Job job;
          catalog.Parse(record.body, job);
          if (!job.has_evaluation() || !RemoveListedRows(keys, *job.mutable_evaluation())) continue;
          catalog.records().Put(record.key, job.SerializeAsString());
          catalog.records().Scrub();
        }
        before = page.empty() ? 0 : page.back().sequence;
        return absl::OkStatus();
      }));
    }
  }
  return absl::OkStatus();
}

// Lists the pins and datasets that still hold one of the texts, since only their owner may delete
// those.
absl::Status NameHolders(Registry& registry, const std::string& model, const Texts& keys,
                         v1::ForgetTextsResponse& response) {
  const auto matches = [&](const auto& row) { return IsAmong(keys, row.text()); };
  ASSIGN_OR_RETURN(const std::vector<v1::Pin> pins, registry.List<v1::Pin>(model));
  for (const v1::Pin& pin : pins) {
    if (matches(pin)) response.add_pins(pin.id());
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Dataset> datasets, registry.List<v1::Dataset>(model));
  for (const v1::Dataset& dataset : datasets) {
    const absl::StatusOr<Rows> rows = ReadDataset(registry, dataset.id());
    if (absl::IsNotFound(rows.status()) || absl::IsDataLoss(rows.status())) continue;
    RETURN_IF_ERROR(rows.status());
    if (std::ranges::any_of(*rows, matches)) response.add_datasets(dataset.id());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ForgetTextsResponse> ForgetTexts(Registry& registry,
                                                    const v1::ForgetTextsRequest& request) {
  const std::string& model = request.model();
  if (request.texts().empty() != request.has_older_than_days()) {
    return Refuse("give either texts or older_than_days, and not both");
  }
  if (!(request.older_than_days() >= 0)) return Refuse("older_than_days must be 0 or more");

  Texts keys;
  for (const std::string& text : request.texts()) keys.insert(SpellingKey(text));
  const double latest = static_cast<double>(Now().seconds()) - 86'400 * request.older_than_days();
  Texts listed;  // The texts as an evaluation would list them.
  const auto note = [&](const std::string& text) {
    listed.insert(SpellingKey(TruncateUtf8(text, kMaxListedTextBytes)));
  };
  std::ranges::for_each(request.texts(), note);
  const auto due = [&](const store::v1::CollectedRow& row) {
    const bool is_due = keys.empty() ? static_cast<double>(row.time().seconds()) <= latest
                                     : IsAmong(keys, row.text());
    if (is_due) note(row.text());
    return is_due;
  };
  ASSIGN_OR_RETURN(const int feedback, EraseEverywhere(registry, kFeedbackKind, model, due));
  ASSIGN_OR_RETURN(const int kept, EraseEverywhere(registry, kTrafficKind, model, due));
  if (!listed.empty()) RETURN_IF_ERROR(EraseFromEvaluations(registry, model, listed));
  LOG(INFO) << "deleted " << Counted(feedback, "row") << " of feedback and "
            << Counted(kept, "kept text") << " of " << model;

  v1::ForgetTextsResponse response;
  response.set_feedback_rows(feedback);
  response.set_kept_texts(kept);
  if (!keys.empty()) RETURN_IF_ERROR(NameHolders(registry, model, keys, response));
  return response;
}

}  // namespace noflip
