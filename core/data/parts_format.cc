#include "core/data/parts_format.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace noflip {

std::string PartsFormat::Around(std::string_view list) const {
  return absl::StrCat("{\"", key_, "\":", list, "}");
}

std::string PartsFormat::Write(Parts parts) const {
  std::ranges::sort(parts);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  const auto write = [this](std::string* out, const Part& part) { *out += WritePart(part); };
  return Around(absl::StrCat("[", absl::StrJoin(parts, ",", write), "]"));
}

bool PartsFormat::Recognises(std::string_view answer) const {
  const auto take = [&](std::string_view token) {
    answer = absl::StripLeadingAsciiWhitespace(answer);
    return absl::ConsumePrefix(&answer, token);
  };
  return take("{") && take("\"") && take(key_) && take("\"") && take(":");
}

// Someone who types an answer may leave out the object around its array.
std::optional<std::string> PartsFormat::Adopt(std::string_view answer) const {
  if (!IsPlainLabel(answer) || !answer.starts_with('[')) return std::nullopt;
  return Around(answer);
}

std::vector<std::string> PartsFormat::Labels(std::string_view answer) const {
  std::vector<std::string> labels;
  for (Part& part : PartsOf(answer)) labels.push_back(std::move(part.label));
  return labels;
}

std::optional<std::string> PartsFormat::MapLabels(std::string_view answer, LabelMapping map) const {
  Parts parts = PartsOf(answer);
  if (parts.empty()) return std::string(answer);
  for (Part& part : parts) part.label = map(part.label);
  std::erase_if(parts, [](const Part& part) { return part.label.empty(); });
  return Write(std::move(parts));
}

Parts Without(const Parts& all, const Parts& others) {
  Parts rest;
  std::ranges::set_difference(all, others, std::back_inserter(rest));
  return rest;
}

}  // namespace noflip
