#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/flags.h"
#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"
#include "core/base/text_pair.h"
#include "core/data/answer.h"

namespace noflip::client {
namespace {

using Answer = v1::Explanation::Answer;

std::string Outcome(const Answer& answer) {
  return answer.right() ? "right" : If(answer.abstained(), "abstains");
}

// A line for each range of alpha in which the answer stays the same.
std::string AlongAlpha(std::string_view text, const v1::Explanation& explanation) {
  const auto& answers = explanation.along_alpha();
  Table table({{"alpha"}, {"answer"}, {"score"}, {""}});
  for (int first = 0, last = 0; first < answers.size(); first = ++last) {
    const Answer& a = answers[first];
    while (last + 1 < answers.size() && answers[last + 1].label() == a.label() &&
           answers[last + 1].abstained() == a.abstained()) {
      ++last;
    }
    const Answer& b = answers[last];
    table.Add({AlphaCell(a.alpha()) + If(last > first, " to " + AlphaCell(b.alpha())),
               ShowAnswer(text, a.label()),
               Score(a.score()) + If(last > first, " to " + Score(b.score())), Outcome(a)});
  }
  return If(!answers.empty(), "\n" + table.Render());
}

std::string EarlierReleases(std::string_view text, const v1::Explanation& explanation) {
  Table table({{"earlier release"}, {"answer"}, {"score"}, {""}});
  for (const Answer& answer : explanation.earlier_releases()) {
    table.Add({answer.release(), ShowAnswer(text, answer.label()), Score(answer.score()),
               Outcome(answer)});
  }
  return If(!explanation.earlier_releases().empty(), "\n" + table.Render());
}

std::string Cost(const v1::Explanation& explanation) {
  if (!explanation.has_cost()) return "";
  const v1::Explanation::Cost& cost = explanation.cost();
  return absl::StrCat("\nAt alpha ", Exact(explanation.suggested_alpha()), ":\n",
                      Fields({{"dev accuracy", Accuracy(cost.dev_then())},
                              {"in place of", Accuracy(cost.dev_now())},
                              {"pins broken", List(cost.broken_pins())}}));
}

std::string Describe(const Invocation& run, const v1::Explanation& explanation) {
  const Answer& live = explanation.live();
  const std::string text = run.arguments().Text("TEXT");
  std::string_view next = explanation.next_command();
  return absl::StrCat(
      Printable(explanation.summary()), "\n",
      Fields(
          {{"live answer", absl::StrCat(ShowAnswer(text, live.label()), " (", Score(live.score()),
                                        ")", If(live.abstained(), ", abstains"),
                                        If(explanation.overridden(), ", overridden by a pin"))},
           {"right answer",
            ShowAnswer(text, explanation.label()) +
                If(explanation.label_assumed(), " (assumed; name it with --label)")}}),
      AlongAlpha(text, explanation), EarlierReleases(text, explanation), Cost(explanation),
      If(!next.empty(), "\nNext: " + run.Suggest(absl::StripPrefix(next, "noflip ")) + "\n"));
}

std::string Advice(const v1::Explanation& explanation) {
  const std::vector<std::string> words = absl::StrSplit(explanation.next_command(), ' ');
  if (words.size() < 2) return "";
  if (words[1] == "retune") return "retune to " + Exact(explanation.suggested_alpha());
  return words[1] == "pins" ? "override" : words[1] == "explain" ? "name the label" : words[1];
}

absl::Status ExplainFile(Invocation& run) {
  constexpr int kMaxRows = 1000;
  const std::string file = run.arguments().Text("--file");
  ASSIGN_OR_RETURN(const v1::Rows rows, LoadRows(run, file, Labels::kOptional));
  if (rows.rows_size() > kMaxRows) {
    return absl::InvalidArgumentError(absl::StrCat("explain takes up to 1,000 rows, not ",
                                                   rows.rows_size(),
                                                   "; `noflip evaluate` measures more"));
  }
  v1::Explanations all;
  Table table({{"verdict"},
               {"live answer"},
               {"right answer"},
               {"broken by"},
               {"a fix breaks", Table::kRight},
               {"a retune breaks", Table::kRight},
               {"advice"},
               {"text"}});
  bool fixable = false;
  bool labelled = true;
  for (const v1::Row& row : rows.rows()) {
    v1::ExplainRequest request;
    request.set_model(run.model());
    request.set_text(row.text());
    request.set_text_pair(row.text_pair());
    request.set_label(row.label());
    ASSIGN_OR_RETURN(*all.add_explanations(), run.Call(kExplain, request));
    const v1::Explanation& one = *all.explanations().rbegin();
    fixable |= Advice(one) == "fix";
    labelled &= !row.label().empty();
    table.Add({EnumWord(v1::Explanation::Verdict_Name(one.verdict())),
               ShowAnswer(row.text(), one.live().label()),
               ShowAnswer(row.text(), one.label()) + If(one.label_assumed(), " (assumed)"),
               one.broken_by(), If(one.has_fix(), absl::StrCat(one.fix().negative_flips())),
               If(one.has_cost(), absl::StrCat(one.cost().broken_rows())), Advice(one),
               Quoted(JoinedText(row))});
  }
  const std::string next =
      run.Suggest(absl::StrCat("fix ", run.model(), " --file ", ShellQuote(file), " --dry-run"));
  run.Show(all, absl::StrCat(table.Render(), "\nWhat breaks is counted in dev rows.\n",
                             If(fixable && labelled, "Next: " + next + "\n")));
  return absl::OkStatus();
}

absl::Status Explain(Invocation& run) {
  if (run.arguments().Has("--file")) return ExplainFile(run);
  v1::ExplainRequest request;
  request.set_model(run.model());
  request.set_text(run.arguments().Text("TEXT"));
  request.set_text_pair(run.arguments().Text("--text-pair"));
  request.set_label(run.arguments().Text("--label"));
  ASSIGN_OR_RETURN(const v1::Explanation explanation, run.Call(kExplain, request));
  run.Show(explanation, Describe(run, explanation));
  return absl::OkStatus();
}

}  // namespace

Command ExplainCommand() {
  return {.name = "explain",
          .summary = "Say why a text gets its answer, and how to get the right one back",
          .examples = {"noflip explain intents 'cancel my order' --label cancel_order",
                       "noflip explain intents --file complaints.csv"},
          .parameters =
              {{ModelName(), Positional("TEXT", "The text, in quotes").FreeText().Or("--file"),
                TextPairFlag(),
                Flag("--label", "L", "The right answer; by default its pin's, or an earlier one")
                    .Excludes("--file"),
                Flag("--file", "FILE", "Rows to explain: a file, or a dataset's id").Path()},
               ColumnFlags()},
          .run = Explain};
}

}  // namespace noflip::client
