#include "core/evaluate/pin_checks.h"

#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/evaluate/answers.h"

namespace noflip {

bool IsRetired(const LabelNames& names, const v1::Pin& pin) {
  return names.RetiresAnyOf(pin.label()) ||
         (!pin.given_label().empty() && names.RetiresAnyOf(pin.given_label()));
}

Pins PinsFor(const Servable& target, Pins pins) {
  const LabelNames names(target);
  const std::vector<v1::Rename> renames = target.AllRenames();
  const auto is_reused = [&](const std::string& label) {
    return names.Knows(label) && std::ranges::count(renames, label, &v1::Rename::label) > 0;
  };
  for (v1::Pin& pin : pins) {
    const std::string given = pin.given_label().empty() ? pin.label() : pin.given_label();
    const std::string label =
        names.Spelling(std::ranges::any_of(LabelsIn(given), is_reused) ? pin.label() : given);
    if (names.Knows(label) || !names.Knows(pin.label())) {
      pin.set_label(label);
      pin.set_given_label(label == given ? "" : given);
    }
    pin.set_stale(IsRetired(names, pin));
    // Its override waits for a release that has the label again.
    if (pin.stale() && pin.override()) EndOverride(pin, target.model.release());
  }
  return pins;
}

absl::StatusOr<Pins> CheckPins(PredictorCache& predictors, const WeightsKey& key, Pins pins,
                               double min_score) {
  std::vector<std::string_view> texts;
  texts.reserve(pins.size());
  for (const v1::Pin& pin : pins) texts.emplace_back(pin.text());
  ASSIGN_OR_RETURN(const std::vector<Answer> answers, AnswerTexts(predictors, key, texts));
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

std::string NamePins(std::span<const v1::Pin> pins) {
  std::vector<std::string> names;
  names.reserve(pins.size());
  for (const v1::Pin& pin : pins) {
    names.push_back(absl::StrCat(pin.id().empty() ? "a new pin" : pin.id(), " (",
                                 Quoted(pin.text()), " must be ",
                                 QuotedAnswer(pin.text(), pin.label()), ")"));
  }
  return Listed(names, 5);
}

}  // namespace noflip
