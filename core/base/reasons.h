#pragma once

#include <string_view>
#include <utility>

#include "core/base/error_info.h"

// The reasons of the server's errors, each with its advice to a caller of the API. A comment names
// the metadata that the advice does not show. client/cli/advice.cc has the CLI's advice for each.
namespace noflip::reasons {

// The five checks that can refuse a release: GATE, STALE, PINS, BARRIER and UNCONFIRMED.
inline constexpr ErrorReason kGate{"GATE"};
inline constexpr ErrorReason kGateProposesOld{"GATE", "to release it anyway, set `alpha`",
                                              "PROPOSES_OLD"};
// model
inline constexpr ErrorReason kGateHasNoDevRows{
    "GATE", "give some as `dev` to `Pair`, with live and {checkpoint} as its checkpoints",
    "NO_DEV_ROWS"};
// model
inline constexpr ErrorReason kStale{
    "STALE",
    "Without retraining, call `Pair` with live and {checkpoint} as its checkpoints and the dataset "
    "{dataset} as `dev`, and release the result; or add `ALLOW_STALE` to `allow`"};
inline constexpr ErrorReason kPins{
    "PINS", "choose another `alpha`, delete the pin, or add `ALLOW_PINS` to `allow`"};
// model
inline constexpr ErrorReason kPinsConflict{
    "PINS", "Hold one with `Fix`, or for a parser with `override` in `CreatePins`, and try again",
    "NO_ALPHA_HOLDS_ALL"};
inline constexpr ErrorReason kBarrier{
    "BARRIER", "choose an `alpha` outside it, or add `ALLOW_BARRIER` to `allow`"};
// label_1, label_2 and so on
inline constexpr ErrorReason kUnconfirmed{
    "UNCONFIRMED",
    "If that is meant, release with the `label` of each change in `confirmed_changes`; if not, "
    "correct the new rows, or update with `conflicts` set to `CONFLICT_STRATEGY_MIX`"};

// Something that the request names is missing, or has changed.
inline constexpr ErrorReason kNoModels{"NO_MODELS", "make one with `Train` or `ImportCheckpoint`"};
// kind
inline constexpr ErrorReason kUnknownId{"UNKNOWN_ID", "see `{list_method}`"};
// kind, model
inline constexpr ErrorReason kUnknownIdInModel{"UNKNOWN_ID", "see `{list_method}`", "IN_MODEL"};
// model
inline constexpr ErrorReason kUnknownRelease{"UNKNOWN_RELEASE", "see `ListReleases`"};
// model
inline constexpr ErrorReason kEtagMismatch{
    "ETAG_MISMATCH", "see `ListReleases`, then try again with the new `etag`"};

// The model is not in a state to do it.
inline constexpr ErrorReason kModelInUse{"MODEL_IN_USE", "wait, or call `CancelJob` for {job}"};
inline constexpr ErrorReason kCheckpointHasNoAlpha{
    "CHECKPOINT_HAS_NO_ALPHA",
    "`TrainUpdate` and `Pair` make an update, which has one once it is released or named in "
    "`update`"};
inline constexpr ErrorReason kNoPendingUpdate{
    "NO_PENDING_UPDATE", "make one with `TrainUpdate`, or name one in `update`"};
inline constexpr ErrorReason kNoLiveUpdate{"NO_LIVE_UPDATE",
                                           "release an update first, or step back with `Rollback`"};
// model
inline constexpr ErrorReason kNoEarlierRelease{"NO_EARLIER_RELEASE",
                                               "name any release of `ListReleases` in `release`"};
// model
inline constexpr ErrorReason kNoPins{"NO_PINS", "add one with `CreatePins`"};
inline constexpr ErrorReason kNoFeedback{"NO_FEEDBACK", "send some with `SendFeedback`"};
// model
inline constexpr ErrorReason kNoKeptTexts{"NO_KEPT_TEXTS",
                                          "turn that on with `keep_texts` in `UpdateModel`"};
// model
inline constexpr ErrorReason kNoUpdates{"NO_UPDATES", "make some with `TrainUpdate`"};
// model
inline constexpr ErrorReason kOldSidesDiffer{
    "OLD_SIDES_DIFFER",
    "without retraining, call `Pair` with {old_checkpoint} and {new_checkpoint}, and compare the "
    "result in place of {update}"};
inline constexpr ErrorReason kNoBase{"NO_BASE", "name it in `base`"};
// model
inline constexpr ErrorReason kNeedsTextPair{
    "NEEDS_TEXT_PAIR", "give the second text as `text_pair`, or to `Predict` in `text_pairs`"};
inline constexpr ErrorReason kNotFixable{"NOT_FIXABLE",
                                         "force its answer with `override` in `CreatePins`"};
inline constexpr ErrorReason kGuarded{
    "GUARDED", "set `without_guard` to export its blended weights alone, which break more answers"};

// The rows are missing or unsuitable.
inline constexpr ErrorReason kNoTrainRows{
    "NO_TRAIN_ROWS",
    "Give rows that it never saw as `dev`, and set `merge` to `MERGE_REPLACE`, if `train` is the "
    "whole set, or to `MERGE_ONLY`, to train on the new rows alone"};
inline constexpr ErrorReason kNoDevRows{"NO_DEV_ROWS",
                                        "give rows that were never trained on as `dev`"};
inline constexpr ErrorReason kNoPlaneRows{"NO_PLANE_ROWS", "give rows as `data`"};
inline constexpr ErrorReason kNoSharedLabels{"NO_SHARED_LABELS", "give rows that do as `data`"};
inline constexpr ErrorReason kNumberedLabels{"NUMBERED_LABELS", "put the names in the rows"};
inline constexpr ErrorReason kFormerLabels{
    "FORMER_LABELS",
    "for rows with the earlier names, give the same `renames` again, or to bring them back, set "
    "`affected_labels` or `conflicts`"};
inline constexpr ErrorReason kSuggestedLabels{
    "SUGGESTED_LABELS",
    "export the rows and send them once a person has checked them, or declare the change in "
    "`affected_labels`"};
inline constexpr ErrorReason kUnreadableTexts{
    "UNREADABLE_TEXTS",
    "leave them out, or train a model from a `base` that reads them, such as "
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 for other languages, or "
    "FacebookAI/roberta-base for emoji"};

// The files cannot be imported.
inline constexpr ErrorReason kLabelsMismatch{"LABELS_MISMATCH",
                                             "name its outputs as the rows do, in `labels`"};
inline constexpr ErrorReason kIncompleteLabels{"INCOMPLETE_LABELS",
                                               "correct it, or name them in `labels`"};
inline constexpr ErrorReason kNotAClassifier{
    "NOT_A_CLASSIFIER", "to fine-tune it into one, give it to `Train` as `base`"};
inline constexpr ErrorReason kNoHead{
    "NOT_A_CLASSIFIER", "to fine-tune them into one, give them to `Train` as `base`", "NO_HEAD"};
inline constexpr ErrorReason kIncompleteHead{
    "NOT_A_CLASSIFIER", "to fine-tune a new one, give them to `Train` as `base`",
    "INCOMPLETE_HEAD"};
inline constexpr ErrorReason kCustomHead{
    "NOT_A_CLASSIFIER", "to train a new head on its encoder, give it to `Train` as `base`",
    "CUSTOM_HEAD"};
inline constexpr ErrorReason kExtraHeadTensor{
    "NOT_A_CLASSIFIER", "or give the model to `Train` as `base` for a new head", "EXTRA_TENSOR"};
inline constexpr ErrorReason kNotAnExport{"NOT_AN_EXPORT", "`ExportUpdate` writes one that has"};

}  // namespace noflip::reasons

namespace noflip {

// The error of a check that refuses a release. `reason` is one of the five checks above.
inline absl::Status Refusal(const ErrorReason& reason, std::string_view cause,
                            ErrorMetadata metadata = {}) {
  return WithReason(absl::FailedPreconditionError(cause), reason, std::move(metadata));
}

// Tells a check's refusal from a failure.
inline bool IsRefusal(const absl::Status& status) {
  const std::string name = ErrorInfoOf(status).reason;
  return absl::IsFailedPrecondition(status) &&
         (name == reasons::kGate.name || name == reasons::kStale.name ||
          name == reasons::kPins.name || name == reasons::kBarrier.name ||
          name == reasons::kUnconfirmed.name);
}

}  // namespace noflip
