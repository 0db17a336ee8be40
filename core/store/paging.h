#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/store/catalog.h"
#include "google/protobuf/repeated_ptr_field.h"

namespace noflip {

// The page size and position that a List call asks for.
struct Page {
  static constexpr size_t kMaxBytes = 3'000'000;  // Below what gRPC clients accept by default.
  static constexpr int kDefaultSize = 100;
  static constexpr int kMaxSize = 1000;  // Keeps the transaction of one page short.

  int size = 0;
  std::optional<int64_t> position;  // Unset on the first page.

  static absl::StatusOr<Page> From(int size, std::string_view token);
  template <typename Request>
  static absl::StatusOr<Page> From(const Request& request) {
    return From(request.page_size(), request.page_token());
  }
};

// Adds `item` to a page that holds `bytes` so far, unless that would make it too large.
template <typename Item>
bool AddToPage(Item item, size_t& bytes, google::protobuf::RepeatedPtrField<Item>& out) {
  bytes += item.ByteSizeLong();
  if (bytes > Page::kMaxBytes && !out.empty()) return false;
  *out.Add() = std::move(item);
  return true;
}

// Fills `out` with a page of resources, newest first, each passed through `edit`, and returns the
// next page's token. Resources added between calls do not shift the pages. Without a model, it
// lists the resources of all models.
template <typename Resource>
std::string ListPage(Catalog& catalog, std::optional<std::string_view> model, const Page& page,
                     google::protobuf::RepeatedPtrField<Resource>& out,
                     const std::function<void(Resource&)>& edit = {}) {
  const std::vector<Record> records = catalog.records().List(
      kKind<Resource>.name, model, page.position.value_or(INT64_MAX), page.size + 1);
  size_t bytes = 0;
  for (const Record& record : records) {
    Resource resource;
    catalog.Parse(record.body, resource);
    if (edit) edit(resource);
    if (out.size() == page.size || !AddToPage(std::move(resource), bytes, out)) {
      return std::to_string(records[out.size() - 1].sequence);
    }
  }
  return "";
}

}  // namespace noflip
