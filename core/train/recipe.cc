#include "core/train/recipe.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/train/method.h"

namespace noflip {
namespace {

constexpr Defaults kFirstSmall = {10, 5e-5, 1e-2};
constexpr Defaults kFirstBase = {16, 6e-5, 1e-3};

constexpr double kSmallWidth = 384;
constexpr double kBaseWidth = 768;
constexpr double kUsualRows = 1000;
constexpr int kLeastEpochs = 3;
constexpr int kMostEpochs = 50;

Recipe Fit(const Method& method, const Defaults& small, const Defaults& base, const Config& config,
           size_t rows) {
  const double width = config.hidden;
  const Defaults& defaults = width < kBaseWidth ? small : base;
  // Narrower encoders need larger steps, and large ones are unstable at the rates of base ones.
  double scale = std::max(1.0, kSmallWidth / width);
  if (width > kBaseWidth) scale = 1.0 / 3;
  // The number of steps grows with the root of the rows, so that a small set still gets enough.
  const double epochs =
      defaults.epochs * std::sqrt(kUsualRows / std::max(1.0, static_cast<double>(rows)));
  return {.method = std::string(method.name),
          .epochs = std::clamp(static_cast<int>(std::lround(epochs)), kLeastEpochs, kMostEpochs),
          .learning_rate = defaults.learning_rate * scale,
          .head_learning_rate = defaults.head_learning_rate};
}

}  // namespace

absl::Status CheckMethod(std::string_view method) { return FindMethod(method).status(); }

Recipe FirstRecipe(const Network& base, size_t rows) {
  return Fit(kFinetune, kFirstSmall, kFirstBase, base.config(), rows);
}

absl::StatusOr<Recipe> UpdateRecipe(std::string_view method, const Network& old_network,
                                    size_t rows, bool adds_labels) {
  ASSIGN_OR_RETURN(const Method* found, FindMethod(method));
  Recipe recipe = Fit(*found, found->small, found->base, old_network.config(), rows);
  // New head rows start from nothing, and have to catch up with trained ones.
  constexpr double kLeastRateForNewRows = 1e-3;
  if (adds_labels) {
    recipe.head_learning_rate = std::max(recipe.head_learning_rate, kLeastRateForNewRows);
  }
  return recipe;
}

}  // namespace noflip
