#include "core/serving/overrides.h"

#include <algorithm>

namespace noflip {

Overrides::Overrides(std::span<const v1::Pin> pins, PredictorPtr reader)
    : reader_(std::move(reader)) {
  const auto is_forced = [](const v1::Pin& pin) {
    return pin.override() || !pin.override_ended_by().empty();
  };
  if (std::ranges::none_of(pins, is_forced)) return;
  for (const v1::Pin& pin : pins) {
    // A text with a pin of its own never takes another's label.
    by_text_[pin.text()] = pin;
    if (reader_ && is_forced(pin)) texts_.try_emplace(reader_->Encode(pin.text()).ids, pin.text());
  }
}

const std::string* Overrides::Find(std::string_view text, const std::string& release) const {
  auto found = by_text_.find(text);
  if (found == by_text_.end() && !texts_.empty()) {
    const auto same = texts_.find(reader_->Encode(text).ids);
    if (same != texts_.end()) found = by_text_.find(same->second);
  }
  if (found == by_text_.end()) return nullptr;
  const v1::Pin& pin = found->second;
  const auto order = [](const std::string& id) { return std::pair(id.size(), id); };
  return pin.override() || order(release) < order(pin.override_ended_by()) ? &pin.label() : nullptr;
}

}  // namespace noflip
