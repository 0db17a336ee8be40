#pragma once

#include <boost/property_tree/detail/rapidxml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// An element of an XmlDocument, valid while that lives. Names go without their namespace's prefix.
// An element that is not there has no children, attributes or text.
class XmlElement {
 public:
  using Parsed = boost::property_tree::detail::rapidxml::xml_node<>;

  explicit XmlElement(const Parsed* node = nullptr) : node_(node) {}

  std::vector<XmlElement> Children(std::string_view name) const;
  XmlElement Child(std::string_view name) const;
  std::string_view Attribute(std::string_view name) const;
  std::string Text() const;

 private:
  const Parsed* node_;
};

// XML as Boost's RapidXML parses it, which loads and expands no entities of a document's own.
class XmlDocument {
 public:
  // Returns the outermost element. It ends the life of those from an earlier call.
  absl::StatusOr<XmlElement> Parse(std::string text);

 private:
  std::string text_;
  boost::property_tree::detail::rapidxml::xml_document<> document_;
};

}  // namespace noflip
