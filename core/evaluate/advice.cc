#include "core/evaluate/advice.h"

#include "absl/strings/str_format.h"
#include "core/base/printable.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

using Explanation = v1::Explanation;

std::string DescribeAnswer(std::string_view text, const Explanation::Answer& answer) {
  const std::string label = QuotedAnswer(text, answer.label());
  if (!answer.abstained()) return absl::StrCat(answer.release(), " answers ", label);
  return absl::StrFormat("%s abstains, with %s at a score of %.2f", answer.release(), label,
                         answer.score());
}

std::string DescribeCost(const Explanation::Cost& cost) {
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

std::string DescribeVerdict(const v1::ExplainRequest& request, const LabelNames& names,
                            const Explanation& out) {
  const std::string says = DescribeAnswer(request.text(), out.live());
  const std::string label = QuotedAnswer(request.text(), out.label());
  switch (out.verdict()) {
    case Explanation::VERDICT_RIGHT_NOW:
      return absl::StrCat("Right now: ", says, ".");
    case Explanation::VERDICT_FIXABLE_BY_ALPHA:
      return absl::StrCat("Fixable by alpha: ", says, " at alpha ", out.live().alpha(),
                          ", and alpha ", out.suggested_alpha(), " gives ", label, ". ",
                          DescribeCost(out.cost()));
    case Explanation::VERDICT_BROKEN_BY_EARLIER_RELEASE:
      return absl::StrCat("Broken by ", out.broken_by(), ": ", out.last_right_release(),
                          " answered ", label, ", but ", says, " and no alpha brings it back.");
    case Explanation::VERDICT_OUT_OF_SCOPE:
      return absl::StrCat("Out of scope: ", says, ", since the text is too unlike its train rows.");
    case Explanation::VERDICT_NEVER_RIGHT:
      if (!names.Knows(out.label())) {
        return absl::StrCat("Never right: ", says, ", and ", request.model(), " ",
                            names.DescribeMissing(out.label()),
                            ". An update with rows of it adds a label.");
      }
      return absl::StrCat("Never right: ", says, ", and no alpha or kept release gives ", label,
                          ".");
    default:
      return absl::StrCat("Unchanged: ", says,
                          ", as every kept release did. Name the right label to look further.");
  }
}

}  // namespace

std::string Summarize(const v1::ExplainRequest& request, const LabelNames& names,
                      const Explanation& out) {
  std::string summary = DescribeVerdict(request, names, out);
  if (out.label_assumed()) {
    absl::StrAppend(&summary, " The earlier answer, ", QuotedAnswer(request.text(), out.label()),
                    ", was taken as right; if it is not, name the label.");
  }
  if (out.has_fix()) {
    absl::StrAppend(
        &summary, " A fix would break ", Counted(out.fix().negative_flips(), "dev row"),
        out.has_cost() ? absl::StrCat(", and the retune ", out.cost().broken_rows()) : "", ".");
  }
  if (out.overridden()) absl::StrAppend(&summary, " A pin's override gives callers its label.");
  return summary;
}

Remedy ChooseRemedy(const LabelNames& names, const Explanation& out, bool can_fix) {
  if (out.verdict() == Explanation::VERDICT_RIGHT_NOW) return Remedy::kNone;
  if (out.label().empty()) return Remedy::kNameLabel;
  // In a tie the fix wins, since a retune also moves many answers that no dev row shows.
  const Explanation::Cost& cost = out.cost();
  const bool retune_breaks_less = cost.broken_pins().empty() && cost.silenced_labels().empty() &&
                                  cost.broken_rows() < out.fix().negative_flips();
  can_fix &= names.Knows(out.label());
  if (out.verdict() == Explanation::VERDICT_FIXABLE_BY_ALPHA && cost.undone_changes().empty() &&
      (!can_fix || retune_breaks_less))
    return Remedy::kRetune;
  if (can_fix) return Remedy::kFix;
  if (out.overridden()) return Remedy::kNone;
  if (names.Knows(out.label())) return Remedy::kOverride;
  return out.last_right_release().empty() ? Remedy::kUpdate : Remedy::kRollback;
}

}  // namespace noflip
