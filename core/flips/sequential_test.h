#pragma once

namespace noflip {

// Whether `count` of `total` independent rows show, with 95% confidence, that their rate is above
// `limit`. That confidence holds however often this is asked as the rows come in.
bool IsSurelyAbove(int count, int total, double limit);

}  // namespace noflip
