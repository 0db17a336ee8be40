#include <filesystem>

#include "absl/strings/match.h"
#include "client/cli/flags.h"
#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/view/figures.h"
#include "core/base/atomic_file.h"
#include "core/base/printable.h"
#include "core/data/row_export.h"

namespace noflip::client {
namespace {

std::string Describe(const Invocation& run, const v1::ReviewSheet& sheet, const std::string& path) {
  const std::string& model = sheet.model();
  const std::string file = ShellQuote(path);
  const std::string wrote =
      absl::StrCat("Wrote ", Counted(sheet.items_size(), "text"), " to ", Printable(path));
  if (sheet.update().empty()) {
    if (sheet.items().empty())
      return "Every kept text has a label already, so nothing was written.\n";
    return absl::StrCat(wrote, ": those of ", sheet.texts(), " that ", sheet.release(),
                        " is least sure of.\n\nFill in the column `label`. Then: ",
                        run.Suggest(absl::StrCat("update ", model, " --train ", file)), "\n");
  }
  const std::string changes = absl::StrCat(
      Blend(sheet.update(), "", sheet.alpha()), " answers ", sheet.changed_requests(), " of ",
      Counted(sheet.requests(), "kept request"), " differently from ", sheet.release(), ".\n");
  if (sheet.items().empty()) return changes + "None can flip, so nothing was written.\n";
  const std::string which =
      absl::StrCat(model, " --update ", sheet.update(), " --alpha ", Exact(sheet.alpha()));
  return absl::StrCat(changes, wrote,
                      ".\n\nFill in the column `label`, and keep every row and id. Then:\n  ",
                      run.Suggest(absl::StrCat("evaluate ", which, " --data ", file)), "\n  ",
                      run.Suggest(absl::StrCat("release ", which, " --review ", file)), "\n");
}

absl::Status Review(Invocation& run) {
  const Arguments& arguments = run.arguments();
  const std::string path = arguments.Text("--out");
  if (absl::EndsWithIgnoreCase(path, ".xlsx"))
    return UsageError("--out cannot be a workbook; write a .csv file, which Excel opens");
  // Never overwrite a file, since someone may have labelled an earlier sheet.
  if (path != "-" && std::filesystem::exists(path))
    return absl::AlreadyExistsError(Printable(path) + " exists; give a new name");
  v1::ReviewRequest request;
  request.set_model(run.model());
  request.set_update(arguments.Text("--update"));
  if (const auto alpha = arguments.Number("--alpha")) request.set_alpha(*alpha);
  request.set_limit(static_cast<int>(arguments.Number("--limit").value_or(0)));
  ASSIGN_OR_RETURN(const v1::ReviewSheet sheet, run.Call(kReview, request));
  const std::string content = FormatReviewSheet(sheet, path);
  if (path == "-") {
    Emit(content);
    return absl::OkStatus();
  }
  if (!content.empty())
    RETURN_IF_ERROR(WriteFileAtomically(std::filesystem::weakly_canonical(path), content));
  run.Show(sheet, Describe(run, sheet, path));
  return absl::OkStatus();
}

}  // namespace

Command ReviewCommand() {
  return {.name = "review",
          .summary = "Write the kept request texts that are most worth labelling",
          .examples = {"noflip review intents --out unsure.csv",
                       "noflip review intents --out changed.csv --update u2"},
          .parameters =
              {{ModelName(),
                Flag("--out", "FILE", "A new .csv or .tsv file; any other, or -, is JSON Lines")
                    .Path()
                    .Required(),
                Flag("--update", "U", "Draw from the texts that this update answers differently"),
                AlphaFlag().Needs("--update"),
                Flag("--limit", "N", "The most texts; by default 150").Whole(1, 1000)}},
          .run = Review};
}

}  // namespace noflip::client
