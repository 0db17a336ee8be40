#pragma once

#include <boost/property_tree/detail/rapidxml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// An element of an XmlDocument, valid while the document lives. Names have no namespace prefix. A
// missing element behaves as one with no children, attributes or text.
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

// Parses XML with Boost's RapidXML, which neither loads nor expands entities that a document
// defines, and so is safe on untrusted files.
class XmlDocument {
 public:
  // Returns the root element. Elements from an earlier call become invalid.
  absl::StatusOr<XmlElement> Parse(std::string text);

 private:
  std::string text_;
  boost::property_tree::detail::rapidxml::xml_document<> document_;
};

}  // namespace noflip
