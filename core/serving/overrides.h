#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/predict/predictor.h"
#include "noflip/v1/pin.pb.h"

namespace noflip {

// The pins that have or had an override, for looking up by a request's text.
class Overrides {
 public:
  Overrides() = default;
  // `pins` come newest first. With a `reader`, a pin also matches any text that has the same tokens
  // for it.
  Overrides(std::span<const v1::Pin> pins, PredictorPtr reader);

  // The label that an override gives `text` now, or gave it under the earlier `release`.
  const std::string* Find(std::string_view text, const std::string& release) const;

 private:
  PredictorPtr reader_;
  absl::flat_hash_map<std::string, v1::Pin> by_text_;
  absl::flat_hash_map<std::vector<int32_t>, std::string> texts_;  // By their tokens.
};

}  // namespace noflip
