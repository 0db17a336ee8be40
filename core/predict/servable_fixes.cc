// The fixes of a Servable, and the rows that they are fitted to.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/predict/servable.h"

namespace noflip {
namespace {

RowBlobs BlobsOf(Catalog& catalog, const std::string& train, const std::string& dev) {
  const auto digest = [&](const std::string& id) {
    return id.empty() ? "" : catalog.Find<v1::Dataset>("", id).value_or(v1::Dataset()).digest();
  };
  return {digest(train), digest(dev)};
}

// Those whose pin has not been deleted. With `as_pinned`, the pin must still have the fix's label
// too.
std::vector<Fix> FixesOf(Catalog& catalog, const v1::Release& release, bool as_pinned) {
  std::vector<Fix> fixes;
  if (release.fixes().empty()) return fixes;
  absl::flat_hash_map<std::string, v1::Pin> pins;
  for (const v1::Pin& pin : catalog.List<v1::Pin>(release.model())) pins[pin.id()] = pin;
  for (const v1::FixedPin& fix : release.fixes()) {
    const auto pin = pins.find(fix.pin());
    if (pin == pins.end() || (as_pinned && pin->second.label() != fix.label())) continue;
    fixes.push_back({fix.pin(), pin->second.text(), fix.label(), fix.before_update()});
  }
  return fixes;
}

// `labels` are sorted.
bool CanGive(const Task& task, const std::vector<std::string>& labels, const Fix& fix) {
  return &FormatOf(fix.label) == &task.format() &&
         std::ranges::all_of(LabelsIn(fix.label), [&](const std::string& label) {
           return std::ranges::binary_search(labels, label);
         });
}

}  // namespace

void Servable::InheritFixes(std::vector<Fix> earlier_fixes) {
  fixes = std::move(earlier_fixes);
  if (fixes.empty()) return;
  const std::vector<std::string> labels = Labels();
  const std::vector<v1::Rename> renames = AllRenames();
  const auto current_name = [&](std::string label) {
    for (const v1::Rename& rename : renames) {
      if (rename.label() != label || std::ranges::binary_search(labels, label)) continue;
      label = rename.new_label().empty() ? fallback_label() : rename.new_label();
    }
    return label;
  };
  for (Fix& fix : fixes) {
    fix.before_update = true;
    fix.label = MapLabels(fix.label, current_name).value_or("");
  }
  std::erase_if(fixes,
                [&](const Fix& fix) { return !is_adjustable() || !CanGive(task(), labels, fix); });
}

void Servable::AddFix(const std::string& text, const std::string& label, bool renew) {
  const auto same = std::ranges::find(fixes, text, &Fix::text);
  if (same != fixes.end() && same->label == label && !renew) return;
  if (same != fixes.end()) fixes.erase(same);
  fixes.push_back({.text = text, .label = label});
}

absl::Status LoadAdjustments(Catalog& catalog, Servable& target) {
  if (!target.is_adjustable()) return absl::OkStatus();
  // A fix that is made while a canary runs applies to both sides.
  const bool runs_as_canary = target.release && HasRunningCanary(target.model) &&
                              target.release->id() == target.model.canary().release();
  if (target.release && !runs_as_canary) {
    target.fixes = FixesOf(catalog, *target.release, /*as_pinned=*/false);
  } else {
    ASSIGN_OR_RETURN(const v1::Release live,
                     catalog.Get<v1::Release>(target.model.name(), target.model.release()));
    const bool is_live =
        target.update && !live.update().empty() && target.update->id() == live.update();
    target.fixes = FixesOf(catalog, live, /*as_pinned=*/!is_live);
    if (!is_live) target.InheritFixes(target.fixes);
  }
  // A fix for the fallback label ends with that setting.
  const std::vector<std::string> labels = target.Labels();
  std::erase_if(target.fixes, [&](const Fix& fix) { return !CanGive(target.task(), labels, fix); });

  const v1::Checkpoint& old_record = target.old_side.record;
  const v1::Checkpoint& new_record = target.new_side.record;
  target.old_rows = BlobsOf(catalog, old_record.train_dataset(), old_record.dev_dataset());
  target.new_rows = BlobsOf(catalog, new_record.train_dataset(), new_record.dev_dataset());
  target.blend_rows = BlobsOf(catalog, target.train_dataset(), target.dev_dataset());
  return absl::OkStatus();
}

}  // namespace noflip
