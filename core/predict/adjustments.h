#pragma once

#include <optional>
#include <string>
#include <vector>

namespace noflip {

// A v1::FixedPin, with its text.
struct Fix {
  std::string pin;  // Empty until it is committed.
  std::string text;
  std::string label;
  bool before_update = false;
};

// The blobs of the rows that some weights were trained and tuned on. Either may be empty.
struct RowBlobs {
  std::string train;
  std::string dev;
};

// What a classifier's answers go through after its weights and its guard: fixes, and the fallback.
// All that these need is worked out from the weights and the rows, so none of it is stored.
struct Adjustments {
  std::vector<Fix> fixes;  // Oldest first.
  std::string fallback_label;
  std::optional<double> keep_in_scope;
  double min_score = 0;
  RowBlobs rows;

  bool empty() const { return fixes.empty() && fallback_label.empty(); }
};

}  // namespace noflip
