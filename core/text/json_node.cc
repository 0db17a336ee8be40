#include "core/text/json_node.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"

namespace noflip {

absl::StatusOr<JsonNode> JsonNode::Parse(std::string_view text) {
  JsonNode node;
  node.value_ = std::make_shared<const nlohmann::json>(
      nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false));
  if (!node.value_->is_object()) {
    return absl::InvalidArgumentError("not a JSON object; the file may be cut short or damaged");
  }
  return node;
}

JsonNode JsonNode::Child(const nlohmann::json& value, std::string_view name) const {
  JsonNode child;
  child.value_ = {value_, &value};
  child.name_ = name;
  return child;
}

void JsonNode::Expect(bool holds, std::string_view kind) const {
  if (!holds) throw Mismatch(absl::StrCat("expected ", kind, " in ", Quoted(name_)));
}

JsonNode JsonNode::operator[](std::string_view field) const {
  if (!is_null()) {
    Expect(value_->is_object(), "an object");
    if (const auto found = value_->find(field); found != value_->end()) {
      return Child(*found, found.key());
    }
  }
  JsonNode missing;
  missing.name_ = field;
  return missing;
}

bool JsonNode::is_null() const { return !value_ || value_->is_null(); }
bool JsonNode::is_string() const { return value_ && value_->is_string(); }
bool JsonNode::is_array() const { return value_ && value_->is_array(); }

bool JsonNode::Bool(bool if_null) const {
  if (is_null()) return if_null;
  Expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

int32_t JsonNode::Id() const {
  Expect(value_ && value_->is_number_unsigned() &&
             value_->get<uint64_t>() < std::numeric_limits<int32_t>::max(),
         "a whole number from 0 to 2147483646");
  return value_->get<int32_t>();
}

double JsonNode::Number() const {
  Expect(value_ && value_->is_number(), "a number");
  return value_->get<double>();
}

std::string_view JsonNode::String() const {
  Expect(is_string(), "a string");
  return value_->get_ref<const std::string&>();
}

std::string_view JsonNode::String(std::string_view if_null) const {
  return is_null() ? if_null : String();
}

std::vector<JsonNode> JsonNode::Items() const {
  if (is_null()) return {};
  Expect(is_array(), "an array");
  std::vector<JsonNode> items;
  items.reserve(value_->size());
  for (const nlohmann::json& item : *value_) items.push_back(Child(item, name_));
  return items;
}

std::vector<std::pair<std::string_view, JsonNode>> JsonNode::Fields() const {
  if (is_null()) return {};
  Expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string_view, JsonNode>> fields;
  fields.reserve(value_->size());
  for (const auto& [name, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    fields.emplace_back(name, Child(value, name_));
  }
  return fields;
}

std::pair<JsonNode, JsonNode> JsonNode::Pair() const {
  Expect(is_array() && value_->size() == 2, "a pair");
  return {Child(value_->front(), name_), Child(value_->back(), name_)};
}

}  // namespace noflip
