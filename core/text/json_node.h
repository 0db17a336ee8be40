#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// A place in a tokenizer's JSON. Reading it as something that it is not throws a Mismatch that
// names the field, so that a reader of many fields needs one check.
class JsonNode {
 public:
  struct Mismatch : std::runtime_error {
    using runtime_error::runtime_error;
  };

  JsonNode() = default;  // Null.

  // The node and those read from it keep the document alive.
  static absl::StatusOr<JsonNode> Parse(std::string_view text);

  // A field of an object. Null where it is missing, and for a field of null.
  JsonNode operator[](std::string_view field) const;

  bool is_null() const;
  bool is_string() const;
  bool is_array() const;

  bool Bool(bool if_null) const;
  int32_t Id() const;  // A whole number that is not negative.
  double Number() const;
  std::string_view String() const;
  std::string_view String(std::string_view if_null) const;

  // Both are empty for null.
  std::vector<JsonNode> Items() const;
  std::vector<std::pair<std::string_view, JsonNode>> Fields() const;

  // The two items of an array that has no more.
  std::pair<JsonNode, JsonNode> Pair() const;

 private:
  JsonNode Child(const nlohmann::json& value, std::string_view name) const;
  void Expect(bool holds, std::string_view kind) const;

  std::shared_ptr<const nlohmann::json> value_;
  std::string_view name_ = "the top level";  // The nearest field's: a literal, or in the document.
};

}  // namespace noflip
