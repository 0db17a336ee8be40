#include "core/train/method.h"

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"

namespace noflip {

extern const Method kVaried, kPriorWeightDecay, kMixout, kEwc, kDistill, kBitFit, kIa3, kRetrain;

namespace {

// The default comes first.
constexpr std::array kMethods = {&kFinetune, &kVaried, &kPriorWeightDecay,
                                 &kMixout,   &kEwc,    &kDistill,
                                 &kBitFit,   &kIa3,    &kRetrain};

}  // namespace

std::vector<std::string> MethodNames(absl::FunctionRef<bool(const Method&)> holds) {
  std::vector<std::string> names;
  for (const Method* method : kMethods) {
    if (holds(*method)) names.emplace_back(method->name);
  }
  return names;
}

absl::StatusOr<const Method*> FindMethod(std::string_view name) {
  for (const Method* method : kMethods) {
    if (name.empty() || name == method->name) return method;
  }
  return Refuse("unknown method ", Quoted(name), "; use ",
                Alternatives(MethodNames([](const Method&) { return true; })));
}

absl::Status CheckSuits(const Method& method, const Task& task) {
  if (!method.needs_label_probabilities || task.traits().label_probabilities)
    return absl::OkStatus();
  return Refuse("the method ", method.name, " is for classifiers; ", task.traits().noun,
                " takes finetune, or any other but varied and distill");
}

}  // namespace noflip
