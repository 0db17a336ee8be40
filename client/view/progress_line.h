#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace noflip::client {

// Progress on stderr: on a terminal a bar that redraws itself and is gone at the end, and elsewhere
// a line for each stage and now and then.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  void Show(std::string_view stage, double fraction, std::optional<double> seconds_left = {});

  // Makes way for other output.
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
