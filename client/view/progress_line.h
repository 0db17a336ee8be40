#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace noflip::client {

// Shows progress on stderr. On a terminal it is a bar that is redrawn, and erased at the end.
// Elsewhere it is a line for each stage, and further lines as the stage advances.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  void Show(std::string_view stage, double fraction, std::optional<double> seconds_left = {});

  // Erases the bar, so that other output can take its line.
  void Clear() const;

 private:
  bool terminal_;
  std::string stage_;
  double shown_fraction_ = 0;
  absl::Time shown_time_;
};

// "training 42%, 1 min 10 s left".
std::string DescribeProgress(std::string_view stage, double fraction,
                             std::optional<double> seconds_left);

}  // namespace noflip::client
