#pragma once

#include <string>

#include "noflip/v1/checkpoint.pb.h"
#include "noflip/v1/model.pb.h"

// The descriptions that more than one command prints.
namespace noflip::client {

std::string DescribeCheckpoint(const v1::Checkpoint& checkpoint);
std::string DescribeModel(const v1::Model& model);
std::string DescribeModels(const google::protobuf::RepeatedPtrField<v1::Model>& models);

}  // namespace noflip::client
