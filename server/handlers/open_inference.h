#pragma once

#include "absl/status/statusor.h"
#include "inference/open_inference.pb.h"
#include "noflip/v1/prediction.pb.h"

// Translates between the messages of the Open Inference Protocol and noflip's own.
namespace noflip {

// A tensor as bytes: each text follows its length, which takes four bytes with the lowest first.
absl::Status ReadRawTexts(std::string_view bytes,
                          google::protobuf::RepeatedPtrField<std::string>& texts);
std::string RawContents(const inference::InferTensorContents& contents);

// Returns a request that names the model and version, and has no texts yet.
absl::StatusOr<v1::PredictRequest> RequestFor(const std::string& model, const std::string& version);

absl::StatusOr<v1::PredictRequest> FromOpenInference(const inference::ModelInferRequest& request);
inference::ModelInferResponse ToOpenInference(const inference::ModelInferRequest& request,
                                              const v1::PredictResponse& response);

void DescribeTensors(bool reads_pairs, inference::ModelMetadataResponse& metadata);

}  // namespace noflip
