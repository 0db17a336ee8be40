#include "core/release/settings.h"

#include "core/base/printable.h"
#include "core/data/label_spelling.h"
#include "core/evaluate/label_names.h"
#include "core/flips/gate.h"
#include "core/predict/servable.h"
#include "core/release/pins.h"

namespace noflip {
namespace {

std::vector<std::string> FieldsToChange(const v1::UpdateModelRequest& request) {
  std::vector fields(request.update_mask().paths().begin(), request.update_mask().paths().end());
  if (!fields.empty()) return fields;
  const v1::Model& given = request.model();
  if (given.has_max_nfr()) fields.emplace_back("max_nfr");
  if (given.min_score() != 0) fields.emplace_back("min_score");
  if (given.shadow_share() != 0) fields.emplace_back("shadow_share");
  if (given.keep_texts() != 0) fields.emplace_back("keep_texts");
  if (given.keep() != 0) fields.emplace_back("keep");
  if (given.blend() != v1::BLEND_KIND_UNSPECIFIED) fields.emplace_back("blend");
  if (!given.fallback_label().empty()) fields.emplace_back("fallback_label");
  if (given.has_keep_in_scope()) fields.emplace_back("keep_in_scope");
  return fields;
}

absl::Status SetFallbackLabel(const std::string& label, const Servable& live, v1::Model& model) {
  model.set_fallback_label(label);
  if (label.empty()) return absl::OkStatus();
  if (!live.task().traits().label_probabilities)
    return Refuse("a fallback label is for classifiers that give one label, and ", model.name(),
                  " is ", live.task().traits().noun);
  if (label.size() > kMaxLabelBytes || CleanLabel(label) != label || !IsPlainLabel(label)) {
    return Refuse(Quoted(label),
                  " cannot be a label: it is too long, is a tree, or would be read from a file as ",
                  Quoted(CleanLabel(label)));
  }
  model.set_fallback_label(LabelNames(live.LabelsServed()).Spelling(label));
  return absl::OkStatus();
}

absl::Status SetKeepInScope(const v1::Model& given, const Servable& live, v1::Model& model) {
  model.clear_keep_in_scope();
  if (!given.has_keep_in_scope()) return absl::OkStatus();
  model.set_keep_in_scope(given.keep_in_scope());
  if (!(given.keep_in_scope() > 0 && given.keep_in_scope() <= 1))
    return Refuse("keep_in_scope must be above 0 and at most 1, such as 0.9, not ",
                  given.keep_in_scope());
  if (!live.dev_dataset().empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      model.name(), " has no dev rows to set a threshold from; import or update it with some"));
}

absl::Status Change(const std::string& field, const v1::Model& given, const Servable& live,
                    v1::Model& model) {
  if (field == "fallback_label") return SetFallbackLabel(given.fallback_label(), live, model);
  if (field == "keep_in_scope") return SetKeepInScope(given, live, model);
  if (field == "max_nfr") {
    model.clear_max_nfr();
    if (given.has_max_nfr()) model.set_max_nfr(given.max_nfr());
    return CheckFraction(field, model.max_nfr());
  }
  if (field == "min_score") {
    model.set_min_score(given.min_score());
    return CheckFraction(field, model.min_score());
  }
  if (field == "shadow_share") {
    model.set_shadow_share(given.shadow_share());
    return CheckFraction(field, model.shadow_share());
  }
  if (field == "keep_texts") {
    model.set_keep_texts(given.keep_texts());
    if (given.keep_texts() >= 0 && given.keep_texts() <= kMaxKeptTexts) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("keep_texts must be from 0 to 100,000, not ", given.keep_texts()));
  }
  if (field == "blend") {
    model.set_blend(given.blend());
    return CheckBlendKind(given.blend(), live.task());
  }
  if (field == "keep") {
    model.set_keep(given.keep());
    if (given.keep() >= kMinKeep && given.keep() <= kMaxKeep) return absl::OkStatus();
    return Refuse("keep must be from 2 to 10,000, not ", given.keep());
  }
  return Refuse(Quoted(field),
                " is no setting; there are max_nfr, min_score, shadow_share, keep_texts, keep, "
                "blend, fallback_label and keep_in_scope");
}

}  // namespace

absl::Status UpdateModel(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                         const Call& call, const v1::UpdateModelRequest& request) {
  const std::string& name = request.model().name();
  const auto write = [&](Catalog& catalog) -> absl::StatusOr<v1::Model> {
    ASSIGN_OR_RETURN(const Servable live, Resolve(catalog, name, {}));
    v1::Model model = live.model;
    RETURN_IF_ERROR(CheckEtag(catalog, model, request.model().etag()));
    for (const std::string& field : FieldsToChange(request)) {
      RETURN_IF_ERROR(Change(field, request.model(), live, model));
    }
    if (model.has_keep_in_scope() && model.fallback_label().empty())
      return Refuse(
          "keep_in_scope needs a fallback_label, for the texts that are out of scope; set or clear "
          "both");
    PutChanged(catalog, model);
    catalog.records().DeleteAllButNewest(kTrafficKind, name, model.keep_texts());
    return model;
  };
  RETURN_IF_ERROR(registry.WriteIdempotently<v1::Model>(call, name, write).status());
  on_change(name);
  if (std::ranges::count(FieldsToChange(request), "keep") > 0) Reclaim(registry, predictors);
  return About("the settings are saved, but the pins are unchecked",
               ReviewPins(registry, predictors, on_change, name));
}

}  // namespace noflip
