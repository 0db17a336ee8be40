#include "core/release/pins.h"

#include <ranges>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/evaluate/conform_rows.h"
#include "core/release/effects.h"
#include "core/store/datasets.h"
#include "core/store/uploads.h"

namespace noflip {
namespace {

Key OverridesKey(const v1::Update& update) {
  return {std::string(kOverridesKind), update.model(), update.id()};
}

// A pin may also name a label that the pending update adds.
absl::StatusOr<LabelNames> PinnableLabels(Registry& registry, const Servable& live) {
  ASSIGN_OR_RETURN(const Servable next,
                   Resolve(registry, live.model.name(), {}, Otherwise::kPendingUpdate));
  return LabelNames(live, next.Labels());
}

absl::StatusOr<Pins> PinsOf(const v1::Model& model, const Rows& rows, const LabelNames& names,
                            std::string_view reason) {
  if (rows.size() > kMaxPins) return absl::InvalidArgumentError("a model has at most 1,000 pins");
  Pins pins;
  for (const v1::Row& row : rows) {
    if (row.text().size() > kMaxPinBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(row.text()), " is too long to pin: the limit is 2,000 bytes"));
    }
    if (!names.Knows(row.label())) {
      return absl::InvalidArgumentError(absl::StrCat("nothing was pinned: ", model.name(), " ",
                                                     names.DescribeMissing(row.label()),
                                                     "; an update with rows of it adds a label"));
    }
    const auto twin = std::ranges::find(pins, row.text(), &v1::Pin::text);
    if (twin != pins.end() && twin->label() != row.label()) {
      return absl::InvalidArgumentError(
          absl::StrCat("nothing was pinned: ", Quoted(row.text()), " comes with two labels, ",
                       Quoted(twin->label()), " and ", Quoted(row.label())));
    }
    if (twin != pins.end()) continue;
    v1::Pin& pin = pins.emplace_back();
    pin.set_model(model.name());
    pin.set_release(model.release());
    pin.set_text(row.text());
    pin.set_label(row.label());
    pin.set_reason(reason);
  }
  return pins;
}

}  // namespace

absl::StatusOr<Pins> PreparePins(Registry& registry, PredictorCache& predictors,
                                 const Servable& live, LabelNames names, const v1::RowSource& rows,
                                 std::string_view reason, Warnings& warnings) {
  const std::string& model = live.model.name();
  google::protobuf::RepeatedPtrField<v1::RowSource> sources;
  *sources.Add() = rows;
  RETURN_IF_ERROR(RecordUploadUses(registry, sources, model));
  ASSIGN_OR_RETURN(Rows given, ReadSources(registry, model, sources, /*labelled=*/true));
  RETURN_IF_ERROR(ConformRows(live, given));
  names.Respell(given, warnings);
  ASSIGN_OR_RETURN(Pins pins, PinsOf(live.model, given, names, reason));
  return CheckPins(predictors, live.key(), std::move(pins), live.model.min_score());
}

absl::StatusOr<v1::CreatePinsResponse> AddPins(Catalog& catalog, const std::string& model,
                                               Pins pins, bool override, std::string_view caller) {
  RETURN_IF_ERROR(catalog.GetModel(model).status());
  v1::CreatePinsResponse response;
  Pins existing = catalog.List<v1::Pin>(model);
  Pins needless;
  for (v1::Pin& pin : pins) {
    const auto before = std::ranges::find(existing, pin.text(), &v1::Pin::text);
    const bool same = before != existing.end() && before->label() == pin.label();
    if (before != existing.end() && !same) {
      response.add_warnings(
          absl::StrCat(NamePins({&*before, 1}), " is now ", QuotedAnswer(pin.text(), pin.label())));
    }
    pin.set_override(override ||
                     (same && (before->override() || !before->override_ended_by().empty())));
    if (pin.override() && pin.held()) EndOverride(pin, pin.release());
    RETURN_IF_ERROR(PutPin(catalog, existing, pin, caller));
    if (override && pin.held()) needless.push_back(pin);
    *response.add_pins() = pin;
  }
  if (!needless.empty()) {
    response.add_warnings(absl::StrCat(
        "where the answer is right, the override waits until it is not: ", NamePins(needless)));
  }
  return response;
}

absl::Status PutPin(Catalog& catalog, Pins& existing, v1::Pin& pin, std::string_view caller) {
  const auto before = std::ranges::find(existing, pin.text(), &v1::Pin::text);
  if (before == existing.end()) {
    if (existing.size() >= kMaxPins) {
      return absl::ResourceExhaustedError("a model has at most 1,000 pins; delete some first");
    }
    catalog.Add(pin, caller);
    existing.push_back(pin);
    return absl::OkStatus();
  }
  pin.set_id(before->id());
  pin.set_caller(caller);
  *pin.mutable_create_time() = before->create_time();
  if (pin.reason().empty()) pin.set_reason(before->reason());
  catalog.Put(pin);
  *before = pin;
  return absl::OkStatus();
}

absl::StatusOr<v1::CreatePinsResponse> CreatePins(Registry& registry, PredictorCache& predictors,
                                                  const OnChange& on_change, const Call& call,
                                                  const v1::CreatePinsRequest& request) {
  RETURN_IF_ERROR(CheckNote("reason", request.reason()));
  ASSIGN_OR_RETURN(const Servable live, Resolve(registry, request.model(), {}));
  Warnings warnings;
  // A retry must be answered even if its rows are gone by now, so an error here is returned only
  // inside the transaction.
  const auto checked = [&]() -> absl::StatusOr<Pins> {
    ASSIGN_OR_RETURN(const LabelNames names, PinnableLabels(registry, live));
    return PreparePins(registry, predictors, live, names, request.rows(), request.reason(),
                       warnings);
  }();
  bool outdated = false;
  ASSIGN_OR_RETURN(
      v1::CreatePinsResponse response,
      registry.WriteIdempotently<v1::CreatePinsResponse>(
          call, request.model(), [&](Catalog& catalog) -> absl::StatusOr<v1::CreatePinsResponse> {
            RETURN_IF_ERROR(checked.status());
            ASSIGN_OR_RETURN(const v1::Model model, catalog.GetModel(request.model()));
            outdated = model.etag() != live.model.etag();

            return AddPins(catalog, request.model(), *checked, request.override(), call.caller);
          }));
  response.mutable_warnings()->Add(warnings.begin(), warnings.end());
  on_change(request.model());
  if (outdated) RETURN_IF_ERROR(ReviewPins(registry, predictors, on_change, request.model()));
  return response;
}

void DeferOverrides(Catalog& catalog, const v1::Update& update, std::span<const std::string> pins) {
  if (!pins.empty()) catalog.records().Put(OverridesKey(update), absl::StrJoin(pins, " "));
}

void StartDeferredOverrides(Catalog& catalog, const v1::Update& update) {
  const std::string ids = catalog.records().Get(OverridesKey(update)).value_or("");
  for (const std::string_view id : absl::StrSplit(ids, ' ', absl::SkipEmpty())) {
    std::optional<v1::Pin> pin = catalog.Find<v1::Pin>(update.model(), id);
    if (!pin) continue;
    pin->set_override(true);
    catalog.Put(*pin);
  }
  catalog.records().Delete(OverridesKey(update));
}

absl::Status ReviewPins(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                        const std::string& model) {
  ASSIGN_OR_RETURN(const Servable live, Resolve(registry, model, {}));
  ASSIGN_OR_RETURN(const Pins pins, registry.List<v1::Pin>(model));
  if (pins.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Pins checked,
                   CheckPins(predictors, live.key(), pins, live.model.min_score()));
  RETURN_IF_ERROR(registry.Write([&](Catalog& catalog) -> absl::Status {
    // Whoever has changed the model since will review the pins again.
    const std::optional<v1::Model> now = catalog.Find<v1::Model>(model, model);
    if (!now || now->etag() != live.model.etag()) return absl::OkStatus();
    ASSIGN_OR_RETURN(v1::Release release, catalog.GetLive(model));
    Pins before;
    Pins after;
    for (const v1::Pin& result : std::views::reverse(checked)) {
      const std::optional<v1::Pin> stored = catalog.Find<v1::Pin>(model, result.id());
      if (!stored || stored->label() != result.label()) continue;
      v1::Pin pin = *stored;
      pin.set_held(result.held());
      pin.set_answer(result.answer());
      pin.set_score(result.score());
      pin.set_release(release.id());
      if (pin.held() && pin.override()) EndOverride(pin, release.id());
      if (!pin.held() && !pin.stale() && !pin.override_ended_by().empty()) {
        pin.set_override(true);
        pin.clear_override_ended_by();
      }
      catalog.Put(pin);
      if (stored->release() == release.id()) continue;
      before.push_back(*stored);
      after.push_back(pin);
    }
    RecordPinChanges(before, after, release);
    catalog.Put(release);
    return absl::OkStatus();
  }));
  on_change(model);
  return absl::OkStatus();
}

}  // namespace noflip
