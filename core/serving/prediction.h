#pragma once

#include <string>
#include <string_view>

#include "core/data/answer.h"
#include "noflip/v1/model.pb.h"
#include "noflip/v1/prediction.pb.h"

// An answer as a caller gets it.
namespace noflip {

v1::Prediction PredictionOf(std::string_view text, const Answer& answer, const v1::Model& model);

// Puts a pin's answer for `text` in place of the weights' own.
void Override(std::string_view text, const std::string& answer, const v1::Model& model,
              v1::Prediction& prediction);

}  // namespace noflip
