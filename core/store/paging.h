#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/store/catalog.h"
#include "google/protobuf/repeated_ptr_field.h"

namespace noflip {

// What a List call asks for.
struct Page {
  static constexpr size_t kMaxBytes = 3'000'000;  // Below what gRPC clients accept by default.

  int size = 0;
  std::optional<int64_t> position;  // Unset on the first page.

  static absl::StatusOr<Page> From(int size, std::string_view token);
  template <typename Request>
  static absl::StatusOr<Page> From(const Request& request) {
    return From(request.page_size(), request.page_token());
  }
};

// Fills a page with item(i) for i from its position up to `total`, and returns the next token.
template <typename Item, typename Make>
std::string FillPage(const Page& page, int64_t total, const Make& item,
                     google::protobuf::RepeatedPtrField<Item>& out) {
  size_t bytes = 0;
  for (int64_t i = page.position.value_or(0); i < total; ++i) {
    if (out.size() == page.size) return std::to_string(i);
    Item next = item(i);
    bytes += next.ByteSizeLong();
    if (bytes > Page::kMaxBytes && !out.empty()) return std::to_string(i);
    *out.Add() = std::move(next);
  }
  return "";
}

// Fills a page with resources, newest first, each after `edit`, and returns the next token.
// Resources that are added between pages shift nothing. No model means all.
template <typename Resource>
std::string ListPage(Catalog& catalog, std::optional<std::string_view> model, const Page& page,
                     google::protobuf::RepeatedPtrField<Resource>& out,
                     const std::function<void(Resource&)>& edit = {}) {
  const std::vector<Record> records = catalog.records().List(
      kKind<Resource>.name, model, page.position.value_or(INT64_MAX), page.size + 1);
  const auto item = [&](int64_t i) {
    Resource resource;
    catalog.Parse(records[i].body, resource);
    if (edit) edit(resource);
    return resource;
  };
  const bool more = !FillPage(Page{.size = page.size}, std::ssize(records), item, out).empty();
  return more ? std::to_string(records[out.size() - 1].sequence) : "";
}

}  // namespace noflip
