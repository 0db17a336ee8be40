#include "client/view/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/console.h"
#include "core/base/printable.h"
#include "core/base/wording.h"

namespace noflip::client {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr int kBarWidth = 24;

int Share(double fraction, int whole) {
  return fraction > 0 ? static_cast<int>(std::min(fraction, 1.0) * whole) : 0;
}

std::string TimeLeft(double seconds) {
  const int64_t whole = std::llround(std::ceil(seconds));
  if (whole < 60) return absl::StrCat(whole, " s");
  if (whole < 3600) return absl::StrCat(whole / 60, " min ", whole % 60, " s");
  return absl::StrCat(whole / 3600, " h ", whole / 60 % 60, " min");
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressLine::ProgressLine()
    : terminal_(isatty(STDERR_FILENO) == 1 &&
                absl::NullSafeStringView(std::getenv("TERM")) != "dumb") {}

void ProgressLine::Show(std::string_view stage, double fraction,
                        std::optional<double> seconds_left) {
  const std::string words = DescribeProgress(stage, fraction, seconds_left);
  if (terminal_) {
    std::string bar(kBarWidth, '.');
    std::fill_n(bar.begin(), Share(fraction, kBarWidth), '#');
    const std::string line = absl::StrCat("[", bar, "] ", Printable(words));
    std::fputs(absl::StrCat(kEraseLine, TruncateUtf8(line, TerminalWidth() - 1)).c_str(), stderr);
    return;
  }
  const absl::Duration quiet = absl::Now() - shown_time_;
  const bool moved = fraction - shown_fraction_ >= 0.1 && quiet >= absl::Seconds(3);
  if (stage == stage_ && (fraction >= 1 || (!moved && quiet < absl::Minutes(1)))) return;
  stage_ = stage;
  shown_fraction_ = fraction;
  shown_time_ = absl::Now();
  Note(words);
}

void ProgressLine::Clear() const {
  if (terminal_) std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

std::string DescribeProgress(std::string_view stage, double fraction,
                             std::optional<double> seconds_left) {
  std::string words(stage);
  if (fraction > 0) absl::StrAppend(&words, " ", Share(fraction, 100), "%");
  if (seconds_left) absl::StrAppend(&words, ", ", TimeLeft(*seconds_left), " left");
  return words;
}

}  // namespace noflip::client
