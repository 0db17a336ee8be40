#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// A value in a tokenizer's JSON. Reading it as the wrong type throws a Mismatch that names the
// field, so that code that reads many fields needs only one check.
class JsonNode {
 public:
  struct Mismatch : std::runtime_error {
    using runtime_error::runtime_error;
  };

  JsonNode() = default;  // Null.

  // The node and those read from it keep the document alive.
  static absl::StatusOr<JsonNode> Parse(std::string_view text);

  // Returns a field of an object. The result is null if the field is missing or this node is null.
  JsonNode operator[](std::string_view field) const;

  bool is_null() const;
  bool is_string() const;
  bool is_array() const;

  bool Bool(bool if_null) const;
  int32_t Id() const;  // A whole number that is not negative.
  double Number() const;
  std::string_view String() const;
  std::string_view String(std::string_view if_null) const;

  // Both return an empty vector for null.
  std::vector<JsonNode> Items() const;
  std::vector<std::pair<std::string_view, JsonNode>> Fields() const;

  // Returns the items of an array that must have exactly two.
  std::pair<JsonNode, JsonNode> Pair() const;

 private:
  JsonNode Child(const nlohmann::json& value, std::string_view name) const;
  void Expect(bool holds, std::string_view kind) const;

  std::shared_ptr<const nlohmann::json> value_;
  // The name of the nearest field, for errors. It points to a literal or into the document.
  std::string_view name_ = "the top level";
};

}  // namespace noflip
