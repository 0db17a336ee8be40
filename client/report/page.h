#pragma once

#include <string>

#include "noflip/v1/model.pb.h"
#include "noflip/v1/update.pb.h"

namespace noflip::client {

// One HTML file that loads nothing else. Of the dev rows' texts it holds only those that flip.
std::string ReportPage(const v1::Model& model, const v1::Update& update,
                       const google::protobuf::RepeatedPtrField<v1::DevRow>& rows);

}  // namespace noflip::client
