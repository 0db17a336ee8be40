#include "core/train/method.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"

namespace noflip {

absl::StatusOr<const Method*> FindMethod(std::string_view name) {
  // The default comes first.
  static constexpr std::array kMethods = {&kFinetune, &kVaried, &kAveraged, &kPriorWeightDecay,
                                          &kMixout,   &kEwc,    &kDistill,  &kBitFit,
                                          &kIa3,      &kRetrain};
  std::string names;
  for (const Method* method : kMethods) {
    if (name.empty() || name == method->name) return method;
    if (!names.empty()) names += method == kMethods.back() ? " or " : ", ";
    names += method->name;
  }
  return absl::InvalidArgumentError(absl::StrCat("unknown method ", Quoted(name), "; use ", names));
}

absl::Status CheckSuits(const Method& method, TaskKind task) {
  if (!method.only_classifiers || task != TaskKind::kParse) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the method ", method.name,
                   " is for classifiers; a parser takes any other, such as finetune"));
}

}  // namespace noflip
