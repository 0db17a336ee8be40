#include "core/release/settings.h"

#include "core/base/printable.h"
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
  return fields;
}

absl::Status Change(const std::string& field, const v1::Model& given, const Task& task,
                    v1::Model& model) {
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
    return CheckBlendKind(given.blend(), task);
  }
  if (field == "keep") {
    model.set_keep(given.keep());
    if (given.keep() >= kMinKeep && given.keep() <= kMaxKeep) return absl::OkStatus();
    return Refuse("keep must be from 2 to 10,000, not ", given.keep());
  }
  return Refuse(
      Quoted(field),
      " is no setting; there are max_nfr, min_score, shadow_share, keep_texts, keep and blend");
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
      RETURN_IF_ERROR(Change(field, request.model(), live.task(), model));
    }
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
