#include "client/cli/parameter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip::client {
namespace {

constexpr std::string_view kUsagePayload = "noflip/usage";

absl::Status CheckValue(const Parameter& parameter, std::string_view value) {
  if (!parameter.path && !IsValidUtf8(value)) {
    return UsageError(absl::StrCat(parameter.name, " is not valid UTF-8: ", Quoted(value)));
  }
  if (value.empty() && !parameter.free_text) return UsageError(parameter.name + " is empty");
  if (std::ranges::count(parameter.choices, value) > 0) return absl::OkStatus();
  std::vector<std::string> wanted = parameter.choices;
  if (const auto& range = parameter.range) {
    double number = 0;
    if (absl::SimpleAtod(value, &number) && number >= range->low && number <= range->high &&
        (!range->whole || number == std::floor(number))) {
      return absl::OkStatus();
    }
    wanted.insert(wanted.begin(),
                  absl::StrFormat("a %snumber from %.0f to %.0f", range->whole ? "whole " : "",
                                  range->low, range->high));
  }
  if (wanted.empty()) return absl::OkStatus();
  return UsageError(absl::StrCat(parameter.name, " must be ", absl::StrJoin(wanted, " or "),
                                 ", not ", Quoted(value)));
}

template <typename Field, typename Value>
Parameter With(Parameter& parameter, Field& field, Value value) {
  field = std::move(value);
  return std::move(parameter);
}

}  // namespace

Parameter Parameter::Required() && { return With(*this, required, true); }
Parameter Parameter::Optional() && { return With(*this, required, false); }
Parameter Parameter::Repeated() && { return With(*this, repeated, true); }
Parameter Parameter::CommaList() && { return With(*this, comma_list, true).Repeated(); }
Parameter Parameter::Path() && { return With(*this, path, true); }
Parameter Parameter::FreeText() && { return With(*this, free_text, true); }
Parameter Parameter::Fraction() && { return With(*this, range, Range{0, 1}); }
Parameter Parameter::Whole(double low, double high) && {
  return With(*this, range, Range{low, high, true});
}
Parameter Parameter::Choices(std::vector<std::string> words) && {
  return With(*this, choices, std::move(words));
}
Parameter Parameter::Excludes(std::string other) && {
  return With(*this, excludes.emplace_back(), std::move(other));
}
Parameter Parameter::Or(std::string other) && {
  alternative = other;
  return std::move(*this).Optional().Excludes(std::move(other));
}
Parameter Parameter::Needs(std::string other) && { return With(*this, needs, std::move(other)); }
Parameter Parameter::Variable(std::string environment_variable) && {
  return With(*this, variable, std::move(environment_variable));
}

Parameter Positional(std::string name, std::string help) {
  return {.name = std::move(name), .help = std::move(help), .required = true};
}

Parameter Flag(std::string name, std::string placeholder, std::string help) {
  return {.name = std::move(name), .placeholder = std::move(placeholder), .help = std::move(help)};
}

Parameter Switch(std::string name, std::string help) {
  return Flag(std::move(name), "", std::move(help));
}

absl::Status Arguments::Add(const Parameter& parameter, std::string_view value) {
  if (!parameter.repeated && !parameter.is_switch() && Has(parameter.name)) {
    return UsageError(parameter.name + " is given more than once");
  }
  std::vector<std::string_view> parts = {value};
  if (parameter.comma_list) parts = absl::StrSplit(value, ',');
  for (const std::string_view part : parts) {
    RETURN_IF_ERROR(CheckValue(parameter, part));
    values_[parameter.name].emplace_back(part);
  }
  return absl::OkStatus();
}

absl::Status Arguments::CheckConstraints(const Parameter& parameter) const {
  const std::string& name = parameter.name;
  if (!Has(name)) {
    if (parameter.required) return UsageError(name + " is missing");
    if (parameter.alternative.empty() || Has(parameter.alternative)) return absl::OkStatus();
    return UsageError(absl::StrCat("give ", name, " or ", parameter.alternative));
  }
  for (const std::string& other : parameter.excludes) {
    if (Has(other)) return UsageError(absl::StrCat("give ", name, " or ", other, ", not both"));
  }
  if (parameter.needs.empty() || Has(parameter.needs)) return absl::OkStatus();
  return UsageError(absl::StrCat(name, " needs ", parameter.needs));
}

std::vector<std::string> Arguments::All(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string Arguments::Text(std::string_view name) const {
  return Has(name) ? All(name).front() : "";
}

std::vector<double> Arguments::Numbers(std::string_view name) const {
  std::vector<double> numbers;
  for (const std::string& value : All(name)) {
    if (double number = 0; absl::SimpleAtod(value, &number)) numbers.push_back(number);
  }
  return numbers;
}

std::optional<double> Arguments::Number(std::string_view name) const {
  const std::vector<double> numbers = Numbers(name);
  return numbers.empty() ? std::nullopt : std::optional(numbers.front());
}

absl::Status UsageError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

bool IsUsageError(const absl::Status& status) {
  return status.GetPayload(kUsagePayload).has_value();
}

}  // namespace noflip::client
