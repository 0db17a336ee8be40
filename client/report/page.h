#pragma once

#include <optional>
#include <string>
#include <vector>

#include "noflip/v1/comparison.pb.h"
#include "noflip/v1/job.pb.h"
#include "noflip/v1/model.pb.h"
#include "noflip/v1/pin.pb.h"
#include "noflip/v1/release.pb.h"
#include "noflip/v1/update.pb.h"

namespace noflip::client {

// The evaluation of one release, update or checkpoint on one set of rows.
struct Measurement {
  std::string subject;    // The id of what was evaluated.
  std::string rows;       // "data", "dev" or "feedback".
  std::string rows_name;  // What the page calls those rows.
  v1::Job job;            // It has either an evaluation or an error.
};

// What a report shows. The page has a section for each optional part that is set.
struct Report {
  v1::Model model;
  google::protobuf::RepeatedPtrField<v1::Release> releases;  // Newest first.
  google::protobuf::RepeatedPtrField<v1::Pin> pins;
  google::protobuf::RepeatedPtrField<v1::Job> jobs;
  std::vector<Measurement> measurements;  // The page opens on the first.
  std::optional<v1::Update> update;
  google::protobuf::RepeatedPtrField<v1::DevRow> rows;  // The update's dev rows.
  std::optional<v1::Comparison> comparison;
  std::optional<v1::Plane> plane;
};

// Returns the console's page of a model as one self-contained HTML file. Of the update's dev rows,
// it holds only those that flip at some alpha.
std::string ReportPage(const Report& report);

}  // namespace noflip::client
