#include "core/train/recipe.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace noflip {
namespace {

constexpr double kSmallWidth = 384;
constexpr double kBaseWidth = 768;
constexpr double kUsualRows = 1000;
constexpr int kLeastEpochs = 3;
constexpr int kMostEpochs = 50;

// New head rows start from nothing, and have to catch up with trained ones.
constexpr double kLeastRateForNewRows = 1e-3;

}  // namespace

absl::Status CheckRecipe(const Recipe& recipe) {
  const auto refuse = [](std::string_view what, std::string_view range, double value) {
    return absl::InvalidArgumentError(absl::StrCat(what, " must be ", range, ", not ", value));
  };
  ASSIGN_OR_RETURN(const Method* method, FindMethod(recipe.method));
  if (recipe.epochs < 1 || recipe.epochs > 1000) {
    return refuse("epochs", "from 1 to 1,000", recipe.epochs);
  }
  if (recipe.batch_size < 1 || recipe.batch_size > 1024) {
    return refuse("the batch size", "from 1 to 1,024", recipe.batch_size);
  }
  for (const double rate : {recipe.learning_rate, recipe.head_learning_rate}) {
    if (!std::isfinite(rate) || rate < 0) return refuse("a learning rate", "0 or more", rate);
  }
  const double most = method->strength ? method->strength->most : 0;
  if (recipe.strength >= 0 && recipe.strength <= most) return absl::OkStatus();
  return refuse(absl::StrCat("the strength of ", method->name), absl::StrCat("from 0 to ", most),
                recipe.strength);
}

Recipe DefaultRecipe(const Method& method, const Config& config, size_t rows, bool adds_labels) {
  const double width = config.hidden;
  const Defaults& defaults = width < kBaseWidth ? method.small : method.base;
  // Narrower encoders need larger steps, and large ones are unstable at the rates of base ones.
  double scale = std::max(1.0, kSmallWidth / width);
  if (width > kBaseWidth) scale = 1.0 / 3;
  // The number of steps grows with the root of the rows, so that a small set still gets enough.
  const double epochs =
      defaults.epochs * std::sqrt(kUsualRows / std::max(1.0, static_cast<double>(rows)));
  return {.method = std::string(method.name),
          .epochs = std::clamp(static_cast<int>(std::lround(epochs)), kLeastEpochs, kMostEpochs),
          .learning_rate = defaults.learning_rate * scale,
          .head_learning_rate =
              std::max(defaults.head_learning_rate, adds_labels ? kLeastRateForNewRows : 0),
          .strength = method.strength ? method.strength->usual : 0};
}

Recipe FirstRecipe(const Config& config, size_t rows) {
  Recipe recipe = DefaultRecipe(kRetrain, config, rows, /*adds_labels=*/true);
  recipe.method = kFinetune.name;
  return recipe;
}

}  // namespace noflip
