#include "server/handlers/next_command.h"

#include "core/base/printable.h"
#include "core/base/text_pair.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

std::string Flag(std::string_view name, std::string_view value) {
  return absl::StrCat(" --", name, value.starts_with('-') ? "=" : " ", ShellQuote(value));
}

// `noflip COMMAND MODEL TEXT FLAGS`, in an order that keeps the text from being read as a flag.
std::string CommandOnText(std::string_view command, const v1::ExplainRequest& request,
                          std::string flags) {
  const std::string start = absl::StrCat("noflip ", command, " ", request.model());
  const auto [first, second] = SplitPair(request.text());
  const std::string text = ShellQuote(first);
  if (!second.empty()) flags = Flag("text-pair", second) + flags;
  return request.text().starts_with('-') ? absl::StrCat(start, flags, " -- ", text)
                                         : absl::StrCat(start, " ", text, flags);
}

}  // namespace

std::string NextCommand(const v1::ExplainRequest& request, const Diagnosis& diagnosis) {
  const v1::Explanation& found = diagnosis.explanation;
  switch (diagnosis.remedy) {
    case Remedy::kNameLabel:
      return CommandOnText("explain", request, " --label LABEL");
    case Remedy::kRetune:
      return absl::StrCat(
          "noflip retune ", request.model(), " --alpha ", found.suggested_alpha(),
          Flag("reason",
               absl::StrCat("complaint: ", TruncateUtf8(SplitPair(request.text()).first, 200))));
    case Remedy::kFix:
      return CommandOnText("fix", request, Flag("label", found.label()));
    case Remedy::kOverride:
      return CommandOnText("pins add", request, Flag("label", found.label()) + " --override");
    case Remedy::kRollback:
      return absl::StrCat("noflip rollback ", request.model(), " --to ",
                          found.last_right_release());
    case Remedy::kUpdate:
      return absl::StrCat("noflip update ", request.model(), " --train FILE");
    case Remedy::kNone:
      break;
  }
  return "";
}

}  // namespace noflip
