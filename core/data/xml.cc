#include "core/data/xml.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace noflip {
namespace {

namespace rapidxml = boost::property_tree::detail::rapidxml;

template <typename Named>
std::string_view LocalName(const Named* named) {
  const std::string_view name(named->name(), named->name_size());
  return name.substr(name.find(':') + 1);
}

// RapidXML recurses, so deep nesting must be refused before it overflows the stack.
bool NestsTooDeep(std::string_view text) {
  constexpr int kMaxXmlDepth = 100;
  int depth = 0;
  for (size_t at = 0; (at = text.find('<', at)) != text.npos && depth <= kMaxXmlDepth;) {
    const std::string_view tag = text.substr(at);
    const std::string_view closer = tag.starts_with("<!--")        ? "-->"
                                    : tag.starts_with("<![CDATA[") ? "]]>"
                                    : tag.starts_with("<?")        ? "?>"
                                                                   : "";
    if (!closer.empty()) {
      at = text.find(closer, at + 2);
      continue;
    }
    char quote = '\0';
    for (++at; at < text.size() && (quote != '\0' || text[at] != '>'); ++at) {
      if (text[at] == '<') return true;
      const bool mark = text[at] == '"' || text[at] == '\'';
      if (mark && (quote == '\0' || quote == text[at])) quote = quote == '\0' ? text[at] : '\0';
    }
    depth = tag.starts_with("</") ? std::max(depth - 1, 0) : depth + (text[at - 1] != '/');
  }
  return depth > kMaxXmlDepth;
}

}  // namespace

std::vector<XmlElement> XmlElement::Children(std::string_view name) const {
  std::vector<XmlElement> children;
  for (const Parsed* child = node_ ? node_->first_node() : nullptr; child != nullptr;
       child = child->next_sibling()) {
    if (LocalName(child) == name) children.emplace_back(child);
  }
  return children;
}

XmlElement XmlElement::Child(std::string_view name) const {
  const std::vector<XmlElement> children = Children(name);
  return children.empty() ? XmlElement() : children.front();
}

std::string_view XmlElement::Attribute(std::string_view name) const {
  for (const auto* attribute = node_ ? node_->first_attribute() : nullptr; attribute != nullptr;
       attribute = attribute->next_attribute()) {
    if (LocalName(attribute) == name) return {attribute->value(), attribute->value_size()};
  }
  return "";
}

std::string XmlElement::Text() const {
  std::string text;
  for (const XmlElement& data : Children("")) {
    text.append(data.node_->value(), data.node_->value_size());
  }
  return text;
}

absl::StatusOr<XmlElement> XmlDocument::Parse(std::string text) {
  if (NestsTooDeep(text)) return Refuse("its XML is malformed or nests too deep");
  text_ = std::move(text);
  document_.clear();
  try {
    document_.parse<rapidxml::parse_validate_closing_tags>(text_.data());
  } catch (const rapidxml::parse_error& error) {
    return Refuse("its XML is malformed: ", error.what());
  }
  return XmlElement(document_.first_node());
}

}  // namespace noflip
