#include "core/train/recipe.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace noflip {
namespace {

constexpr double kSmallWidth = 384;
constexpr double kBaseWidth = 768;
constexpr double kUsualRows = 1000;
constexpr int kMinEpochs = 3;
constexpr int kMaxEpochs = 50;

// New head rows start from nothing, and have to catch up with trained ones.
constexpr double kMinRateForNewRows = 1e-3;

// The number of steps grows with the root of the rows, so that a small set still gets enough.
int EpochsFor(size_t rows, double usual, int least) {
  const double epochs = usual * std::sqrt(kUsualRows / std::max(1.0, static_cast<double>(rows)));
  return std::clamp(static_cast<int>(std::lround(epochs)), least, kMaxEpochs);
}

void SuitToTask(const Task::TrainingDefaults& task, const Method& method, double width, size_t rows,
                Recipe& recipe) {
  // A new head needs more steps, and larger ones.
  const double effort = method.from_pretrained ? 2 : 1;
  recipe.epochs = EpochsFor(rows, effort * task.epochs, 1);
  recipe.batch_size = task.batch_size;
  recipe.head_learning_rate = effort * task.head_learning_rate;
  if (width >= kBaseWidth) return;
  recipe.learning_rate = std::max(
      recipe.learning_rate, effort * task.min_learning_rate * std::max(1.0, kSmallWidth / width));
}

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
  const double most = method->strength ? method->strength->max : 0;
  if (recipe.strength >= 0 && recipe.strength <= most) return absl::OkStatus();
  return refuse(absl::StrCat("the strength of ", method->name), absl::StrCat("from 0 to ", most),
                recipe.strength);
}

Recipe DefaultRecipe(const Method& method, const Config& config, size_t rows, bool adds_labels) {
  const double width = config.Int(kHiddenSize);
  const bool pooled = config.pooling != Pooling::kStockHead && !method.own_pooled_defaults;
  const MethodDefaults& defaults = width < kBaseWidth ? (pooled ? kPooledSmall : method.small)
                                                      : (pooled ? kPooledBase : method.base);
  // Narrower encoders need larger steps, and large ones are unstable at the rates of base ones.
  double scale = std::max(1.0, kSmallWidth / width);
  if (width > kBaseWidth) scale = 1.0 / 3;
  Recipe recipe = {.method = std::string(method.name),
                   .epochs = EpochsFor(rows, defaults.epochs, kMinEpochs),
                   .learning_rate = defaults.learning_rate * scale,
                   .head_learning_rate =
                       std::max(defaults.head_learning_rate, adds_labels ? kMinRateForNewRows : 0),
                   .strength = method.strength ? method.strength->usual : 0};
  if (const auto& task = config.task->traits().training)
    SuitToTask(*task, method, width, rows, recipe);
  return recipe;
}

Recipe FirstRecipe(const Config& config, size_t rows) {
  const Method first = {
      .name = kFinetune.name, .small = kFirstSmall, .base = kFirstBase, .from_pretrained = true};
  return DefaultRecipe(first, config, rows, /*adds_labels=*/true);
}

}  // namespace noflip
