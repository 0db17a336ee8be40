#include "core/flips/silenced_labels.h"

#include <algorithm>
#include <cmath>

namespace noflip {

std::vector<std::string> SilencedLabels(const v1::Update& update, Alpha from, Alpha to) {
  std::vector<std::string> silenced;
  if (to <= from) return silenced;
  for (const v1::AddedLabel& added : update.added_labels()) {
    const auto correct = [&](Alpha alpha) {
      return added.correct(static_cast<int>(std::lround(alpha.value() * Alpha::kGridSteps)));
    };
    const bool fades =
        correct(to) < correct(from) && 2 * correct(to) <= std::ranges::max(added.correct());
    if (fades || to == Alpha::Old()) silenced.push_back(added.label());
  }
  return silenced;
}

}  // namespace noflip
