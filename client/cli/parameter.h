#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace noflip::client {

// A positional argument or a flag. Unless it says otherwise, it takes one value, which is UTF-8 and
// not empty.
struct Parameter {
  struct Range {
    double low = 0;
    double high = 0;
    bool whole = false;
  };

  Parameter Required() &&;
  Parameter Optional() &&;
  Parameter Repeated() &&;
  Parameter CommaList() &&;  // Repeated, and "a,b" is two values.
  Parameter Path() &&;       // Need not be UTF-8.
  Parameter FreeText() &&;   // May be empty.
  Parameter Fraction() &&;   // From 0 to 1.
  Parameter Whole(double low, double high = 2147483647) &&;
  // The words that the parameter accepts. If it also has a range, it accepts those numbers too.
  Parameter Choices(std::vector<std::string> words) &&;
  Parameter Excludes(std::string other) &&;
  Parameter Or(std::string other) &&;  // Exactly one of the two must be given.
  Parameter Needs(std::string other) &&;
  Parameter Variable(std::string environment_variable) &&;

  bool is_flag() const { return name.starts_with("--"); }
  bool is_switch() const { return is_flag() && placeholder.empty(); }

  std::string name;
  std::string placeholder;
  std::string help;
  bool required = false;
  bool repeated = false;
  bool comma_list = false;
  bool path = false;
  bool free_text = false;
  std::optional<Range> range;
  std::vector<std::string> choices;
  std::vector<std::string> excludes;
  std::string alternative;
  std::string needs;
  std::string variable;
};

using Parameters = std::vector<Parameter>;

Parameter Positional(std::string name, std::string help);  // Required.
Parameter Flag(std::string name, std::string placeholder, std::string help);
Parameter Switch(std::string name, std::string help);

// The values of a command line, by their parameter's name.
class Arguments {
 public:
  // Checks and adds a value.
  absl::Status Add(const Parameter& parameter, std::string_view value);
  // Checks that the parameter is present if it is required, and its Excludes, Or and Needs. Call it
  // after all values are added.
  absl::Status CheckConstraints(const Parameter& parameter) const;

  bool Has(std::string_view name) const { return values_.contains(name); }
  std::vector<std::string> All(std::string_view name) const;
  std::string Text(std::string_view name) const;  // Empty if it was not given.
  // Numbers and Number are only for parameters that have a range.
  std::vector<double> Numbers(std::string_view name) const;
  std::optional<double> Number(std::string_view name) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

// An error that the program reports with exit code 2.
absl::Status UsageError(std::string_view message);
bool IsUsageError(const absl::Status& status);

}  // namespace noflip::client
