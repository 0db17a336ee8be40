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
  google::protobuf::RepeatedPtrField<v1::DevRow> rows;  // The update's.
  std::optional<v1::Comparison> comparison;
  std::optional<v1::Plane> plane;
};

// One HTML file that loads nothing else. Of the dev rows' texts it holds only those that flip.
std::string ReportPage(const Report& report);

}  // namespace noflip::client
