#include "core/data/answer.h"

#include <algorithm>
#include <array>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/parts_format.h"

namespace noflip {
namespace {

// An answer that none of these recognises is a plain label.
auto StructuredFormats() {
  return std::array<const AnswerFormat*, 3>{&TreeFormat(), &LabelSetFormat(), &EntityFormat()};
}

}  // namespace

std::optional<std::string> AnswerFormat::MapLabels(std::string_view answer,
                                                   LabelMapping map) const {
  std::string label = map(std::string(answer));
  if (label.empty()) return std::nullopt;
  return label;
}

std::optional<std::string> AnswerFormat::Adopt(std::string_view answer) const {
  if (this != &PlainLabelFormat() || &FormatOf(answer) != &LabelSetFormat()) return std::nullopt;
  const Parts labels = LabelSetFormat().PartsOf(answer);
  return labels.size() == 1 ? std::optional(labels[0].label) : std::nullopt;
}

const AnswerFormat& PlainLabelFormat() {
  static const AnswerFormat kFormat;
  return kFormat;
}

const AnswerFormat& FormatOf(std::string_view answer) {
  for (const AnswerFormat* format : StructuredFormats()) {
    if (format->Recognises(answer)) return *format;
  }
  return PlainLabelFormat();
}

bool IsInnerLabel(std::string_view label) {
  return std::ranges::any_of(
      StructuredFormats(), [&](const AnswerFormat* format) { return format->IsInnerLabel(label); });
}

std::string QuotedAnswer(std::string_view text, std::string_view answer) {
  constexpr size_t kMaxShownBytes = 400;
  if (FormatOf(answer).parts() == nullptr) return Quoted(answer);
  return absl::StrCat("[", Printable(TruncateUtf8(ShowAnswer(text, answer), kMaxShownBytes)), "]");
}

absl::StatusOr<std::string> NormalizeAnswer(std::string_view text, std::string_view answer) {
  ASSIGN_OR_RETURN(Answer read, FormatOf(answer).Read(text, answer));
  return std::move(read.label);
}

}  // namespace noflip
