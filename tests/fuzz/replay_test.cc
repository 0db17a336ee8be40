// Runs each fuzz target on its seeds, its findings and blind changes to them, with no fuzzer.

#include "tests/fuzz/targets.h"
#include "tests/support/seeds.h"

namespace noflip {
namespace {

std::string Damaged(std::string input, Dice& dice) {
  for (int left = dice.Between(1, 3); left > 0 && !input.empty(); --left) {
    const size_t at = dice.Bits() % input.size();
    const std::string elsewhere = input.substr(dice.Bits() % input.size(), dice.Between(1, 8));
    const std::string noise(1, static_cast<char>(dice.Bits()));
    const size_t dropped = dice.OneIn(10) ? input.size() : dice.Between(0, 2);
    input.replace(at, dropped, dice.OneOf({elsewhere, noise, std::string()}));
  }
  return input;
}

class FuzzReplay : public testing::TestWithParam<FuzzTarget> {};

TEST_P(FuzzReplay, AcceptsItsSeedsAndKeepsItsPromisesOnDamagedOnes) {
  const FuzzTarget& target = GetParam();
  for (const std::string& seed : target.seeds) EXPECT_TRUE(target.run(seed)) << seed;
  for (const std::string& finding : target.findings) target.run(finding);
  ForEachSeed(300, [&](Dice& dice) {
    target.run(Damaged(target.seeds[dice.Bits() % target.seeds.size()], dice));
  });
}

INSTANTIATE_TEST_SUITE_P(Every, FuzzReplay, testing::ValuesIn(AllTargets()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace noflip
