#include "core/update/recipes.h"

#include "core/base/status.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

constexpr int kLargestSoup = 64;

// CheckRequest has already refused an unknown method.
const Method& MethodOf(const Recipe& recipe) {
  return *FindMethod(recipe.method).value_or(&kFinetune);
}

}  // namespace

Recipe Runs::At(int run) const {
  Recipe recipe = each;
  recipe.run = run % soup;
  if (run >= soup) recipe.epochs = self_training_epochs;
  return recipe;
}

v1::Recipe Runs::Record() const {
  v1::Recipe record;
  record.set_method(each.method);
  record.set_epochs(each.epochs);
  record.set_learning_rate(each.learning_rate);
  record.set_head_learning_rate(each.head_learning_rate);
  record.set_batch_size(each.batch_size);
  record.set_seed(each.seed);
  if (MethodOf(each).strength) record.set_strength(each.strength);
  record.set_soup(soup);
  if (self_training_epochs > 0) record.set_self_training_epochs(self_training_epochs);
  return record;
}

absl::Status CheckRequest(const v1::Recipe& request, bool has_unlabelled) {
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.method()));
  if (request.has_strength() && !method->strength) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the method ", method->name, " has no strength to set; ",
        Listed(MethodNames([](const Method& other) { return other.strength.has_value(); })),
        " have one"));
  }
  if (request.has_self_training_epochs() && !has_unlabelled) {
    return absl::InvalidArgumentError("self-training epochs need unlabelled rows to train on");
  }
  const Runs runs = WithRequest({.epochs = 1}, request, has_unlabelled);
  if (runs.soup < 1 || runs.soup > kLargestSoup) {
    return absl::InvalidArgumentError(
        absl::StrCat("a soup has from 1 to ", kLargestSoup, " runs, not ", runs.soup));
  }
  RETURN_IF_ERROR(CheckRecipe(runs.each));
  return has_unlabelled ? About("self-training", CheckRecipe(runs.At(runs.soup)))
                        : absl::OkStatus();
}

Runs WithRequest(Recipe defaults, const v1::Recipe& request, bool self_trains) {
  Runs runs{.each = std::move(defaults)};
  Recipe& recipe = runs.each;
  if (!request.method().empty()) recipe.method = request.method();
  runs.soup = request.has_soup() ? request.soup() : MethodOf(recipe).soup;
  if (request.has_epochs()) recipe.epochs = request.epochs();
  if (request.has_learning_rate()) recipe.learning_rate = request.learning_rate();
  if (request.has_head_learning_rate()) recipe.head_learning_rate = request.head_learning_rate();
  if (request.has_batch_size()) recipe.batch_size = request.batch_size();
  if (request.has_strength()) recipe.strength = request.strength();
  recipe.seed = request.has_seed() ? request.seed() : kDefaultSeed;
  if (self_trains) {
    runs.self_training_epochs =
        request.has_self_training_epochs() ? request.self_training_epochs() : recipe.epochs;
  }
  return runs;
}

}  // namespace noflip
