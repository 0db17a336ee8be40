#pragma once

#include <optional>
#include <string>

#include "noflip/v1/comparison.pb.h"
#include "noflip/v1/model.pb.h"
#include "noflip/v1/update.pb.h"

namespace noflip::client {

// The page has a section for each part that is set.
struct Report {
  v1::Model model;
  std::optional<v1::Update> update;
  google::protobuf::RepeatedPtrField<v1::DevRow> rows;  // The update's dev rows.
  std::optional<v1::Comparison> comparison;
  std::optional<v1::Plane> plane;
};

// Returns a self-contained HTML page. It holds the text of a dev row only if the row flips at some
// alpha.
std::string ReportPage(const Report& report);

}  // namespace noflip::client
