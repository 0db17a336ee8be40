#include "core/evaluate/pin_checks.h"

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"

namespace noflip {

absl::StatusOr<Pins> CheckPins(BlendCache& blends, const BlendKey& key, Pins pins,
                               double min_score) {
  std::vector<std::string_view> texts;
  texts.reserve(pins.size());
  for (const v1::Pin& pin : pins) texts.emplace_back(pin.text());
  ASSIGN_OR_RETURN(const std::vector<Answer> answers, AnswerTexts(blends, key, texts));
  for (size_t i = 0; i < pins.size(); ++i) {
    pins[i].set_held(IsRight(answers[i], pins[i].label(), min_score));
    pins[i].set_answer(answers[i].label);
    pins[i].set_score(answers[i].score);
  }
  return pins;
}

Pins HeldOnlyBy(std::span<const v1::Pin> first, std::span<const v1::Pin> second) {
  Pins only;
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i].held() && !second[i].held()) only.push_back(second[i]);
  }
  return only;
}

std::vector<std::string> IdsOf(std::span<const v1::Pin> pins) {
  std::vector<std::string> ids;
  ids.reserve(pins.size());
  for (const v1::Pin& pin : pins) ids.push_back(pin.id());
  return ids;
}

std::string NamePins(std::span<const v1::Pin> pins) {
  std::vector<std::string> names;
  names.reserve(pins.size());
  for (const v1::Pin& pin : pins) {
    names.push_back(absl::StrCat(pin.id().empty() ? "a new pin" : pin.id(), " (",
                                 Quoted(pin.text()), " must be ", Quoted(pin.label()), ")"));
  }
  return Listed(names, 5);
}

}  // namespace noflip
