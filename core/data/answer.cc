#include "core/data/answer.h"

#include <algorithm>
#include <array>

#include "core/base/status.h"

namespace noflip {
namespace {

// An answer that none of these recognises is a plain label.
auto StructuredFormats() { return std::array{&TreeFormat()}; }

}  // namespace

std::optional<std::string> AnswerFormat::MapLabels(std::string_view answer,
                                                   LabelMapping map) const {
  std::string label = map(std::string(answer));
  if (label.empty()) return std::nullopt;
  return label;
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

absl::StatusOr<std::string> NormalizeAnswer(std::string_view text, std::string_view answer) {
  ASSIGN_OR_RETURN(Answer read, FormatOf(answer).Read(text, answer));
  return std::move(read.label);
}

}  // namespace noflip
