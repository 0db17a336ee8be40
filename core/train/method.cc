#include "core/train/method.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"

namespace noflip {

absl::StatusOr<const Method*> FindMethod(std::string_view name) {
  static constexpr std::array kMethods = {&kFinetune, &kAveraged};  // The default comes first.
  std::string names;
  for (const Method* method : kMethods) {
    if (name.empty() || name == method->name) return method;
    absl::StrAppend(&names, names.empty() ? "" : " or ", method->name);
  }
  return absl::InvalidArgumentError(absl::StrCat("unknown method ", Quoted(name), "; use ", names));
}

}  // namespace noflip
