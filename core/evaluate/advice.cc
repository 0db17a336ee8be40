#include "core/evaluate/advice.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/printable.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

using Explanation = v1::Explanation;

std::string Says(const Explanation::Answer& answer) {
  if (!answer.abstained())
    return absl::StrCat(answer.release(), " answers ", Quoted(answer.label()));
  return absl::StrFormat("%s abstains, with %s at a score of %.2f", answer.release(),
                         Quoted(answer.label()), answer.score());
}

std::string Flag(std::string_view name, std::string_view value) {
  return absl::StrCat(" --", name, value.starts_with('-') ? "=" : " ", ShellWord(value));
}

// `noflip COMMAND MODEL TEXT FLAGS`, in an order that keeps the text from being read as a flag.
std::string CommandOnText(std::string_view command, const v1::ExplainRequest& request,
                          std::string_view flags) {
  const std::string start = absl::StrCat("noflip ", command, " ", request.model());
  const std::string text = ShellWord(request.text());
  return request.text().starts_with('-') ? absl::StrCat(start, flags, " -- ", text)
                                         : absl::StrCat(start, " ", text, flags);
}

std::string CostInWords(const Explanation::Cost& cost) {
  const std::string now = Percent(cost.dev_now().accuracy());
  const std::string then = Percent(cost.dev_then().accuracy());
  std::string words =
      absl::StrCat("On dev, accuracy ", now == then ? "stays at " : "goes from " + now + " to ",
                   then, ": ", Counted(cost.fixes_lost(), "fixed row"), " lost, ",
                   Counted(cost.flips_undone(), "broken row"), " back, and ",
                   Counted(cost.broken_pins_size(), "pin"), " broken.");
  const std::vector silenced(cost.silenced_labels().begin(), cost.silenced_labels().end());
  if (!silenced.empty()) absl::StrAppend(&words, " It silences ", ListedQuoted(silenced), ".");
  return words;
}

std::string Summary(const v1::ExplainRequest& request, const LabelNames& names,
                    const Explanation& out) {
  const std::string says = Says(out.live());
  const std::string label = Quoted(out.label());
  switch (out.verdict()) {
    case Explanation::VERDICT_RIGHT_NOW:
      return absl::StrCat("Right now: ", says, ".");
    case Explanation::VERDICT_FIXABLE_BY_ALPHA:
      return absl::StrCat("Fixable by alpha: ", says, " at alpha ", out.live().alpha(),
                          ", and alpha ", out.suggested_alpha(), " gives ", label, ". ",
                          CostInWords(out.cost()));
    case Explanation::VERDICT_BROKEN_BY_EARLIER_RELEASE:
      return absl::StrCat("Broken by ", out.broken_by(), ": ", out.last_right_release(),
                          " answered ", label, ", but ", says, " and no alpha brings it back.");
    case Explanation::VERDICT_NEVER_RIGHT:
      if (!names.Knows(out.label())) {
        return absl::StrCat("Never right: ", says, ", and ", request.model(), " ",
                            names.Lacks(out.label()), ". An update with rows of it adds a label.");
      }
      return absl::StrCat("Never right: ", says, ", and no alpha or kept release gives ", label,
                          ".");
    default:
      return absl::StrCat("Unchanged: ", says,
                          ", as every kept release did. Name the right label to look further.");
  }
}

std::string NextCommand(const v1::ExplainRequest& request, const LabelNames& names,
                        const Explanation& out) {
  if (out.verdict() == Explanation::VERDICT_RIGHT_NOW) return "";
  if (out.verdict() == Explanation::VERDICT_UNCHANGED) {
    return CommandOnText("explain", request, " --label LABEL");
  }
  if (out.verdict() == Explanation::VERDICT_FIXABLE_BY_ALPHA &&
      out.cost().undone_changes().empty()) {
    return absl::StrCat("noflip retune ", request.model(), " --alpha ", out.suggested_alpha(),
                        Flag("reason", absl::StrCat("complaint: ", Cut(request.text(), 200))));
  }
  if (out.overridden()) return "";
  if (names.Knows(out.label())) {
    return CommandOnText("pins add", request, Flag("label", out.label()) + " --override");
  }
  if (!out.last_right_release().empty()) {
    return absl::StrCat("noflip rollback ", request.model(), " --to ", out.last_right_release());
  }
  return absl::StrCat("noflip update ", request.model(), " --train FILE");
}

}  // namespace

void Advise(const v1::ExplainRequest& request, const LabelNames& names, Explanation& out) {
  std::string summary = Summary(request, names, out);
  if (out.label_assumed()) {
    absl::StrAppend(&summary, " The earlier answer, ", Quoted(out.label()),
                    ", was taken as right; if it is not, name the label.");
  }
  if (out.overridden()) absl::StrAppend(&summary, " A pin's override gives callers its label.");
  out.set_summary(summary);
  out.set_next_command(NextCommand(request, names, out));
}

}  // namespace noflip
