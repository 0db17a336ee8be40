#include "client/cli/advice.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/data/row_reasons.h"

namespace noflip::client {
namespace {

struct CliAdvice {
  ErrorReason reason;
  std::string_view text;  // With the placeholders of `Placeholders`.
};

constexpr auto kCliAdvice = std::to_array<CliAdvice>({
    {reasons::kGateProposesOld, "to release it anyway, name an alpha with --alpha"},
    {reasons::kGateHasNoDevRows,
     "give some with `noflip pair {model} live {checkpoint} --dev FILE`"},
    {reasons::kStale,
     "Without retraining, run `noflip pair {model} live {checkpoint} --dev {dataset}` and release "
     "the result; or pass --allow stale"},
    {reasons::kPins, "choose another alpha, delete the pin, or pass --allow pins"},
    {reasons::kPinsConflict,
     "Hold one with `noflip fix {model} TEXT --label L`, or for a parser with `pins add "
     "--override`, and try again"},
    {reasons::kBarrier, "choose an alpha outside it, or pass --allow barrier"},
    {reasons::kUnconfirmed,
     "If that is meant, release with{confirm_flags}; if not, correct the new rows, or update with "
     "--conflicts mix"},

    {reasons::kNoModels, "make one with `noflip train` or `noflip import`"},
    {reasons::kUnknownId, "see `noflip {kind}s list`"},
    {reasons::kUnknownIdInModel, "see `noflip {kind}s list {model}`"},
    {reasons::kUnknownRelease, "see `noflip history {model}`"},
    {reasons::kEtagMismatch, "see `noflip history {model}`, then try again"},

    {reasons::kModelInUse, "wait, or run `noflip jobs cancel {job}`"},
    {reasons::kCheckpointHasNoAlpha,
     "`noflip update` and `noflip pair` make an update, which has one once it is released or named "
     "with --update"},
    {reasons::kNoPendingUpdate, "make one with `noflip update`, or name one with --update"},
    {reasons::kNoLiveUpdate, "release an update first, or step back with `noflip rollback`"},
    {reasons::kNoEarlierRelease, "name any release of `noflip history {model}` with --to"},
    {reasons::kNoPins, "add one with `noflip pins add {model} TEXT --label L`"},
    {reasons::kNoFeedback, "send some with `noflip feedback`"},
    {reasons::kNoKeptTexts, "turn that on with `noflip models set {model} --keep-texts N`"},
    {reasons::kNoUpdates, "make some with `noflip update {model} --train FILE`"},
    {reasons::kOldSidesDiffer,
     "without retraining, run `noflip pair {model} {old_checkpoint} {new_checkpoint}` and compare "
     "the result in place of {update}"},
    {reasons::kNoBase, "name it with --base"},
    {reasons::kNeedsTextPair,
     "give the second with --text-pair, or in a file's column \"text_pair\""},
    {reasons::kNotFixable,
     "force its answer with `noflip pins add {model} TEXT --label L --override`"},
    {reasons::kGuarded,
     "--without-guard exports its blended weights alone, and shows how many answers they break"},

    {reasons::kNoTrainRows,
     "Give rows that it never saw with --dev, and either --replace, if --train is the whole set, "
     "or --only, to train on the new rows alone"},
    {reasons::kNoDevRows, "give rows that were never trained on with --dev"},
    {reasons::kNoPlaneRows, "give rows with --data"},
    {reasons::kNoSharedLabels, "give rows that do with --data"},
    {reasons::kNumberedLabels,
     "put the names in the rows, or if the file has a column of them, name it with --label-column"},
    {reasons::kFormerLabels,
     "for a file with the earlier names, give the same --rename and --retire again, or to bring "
     "them back, pass --affected or --conflicts"},
    {reasons::kSuggestedLabels,
     "export the rows and send them once a person has checked them, or declare the change with "
     "--affected"},
    {reasons::kUnreadableTexts,
     "leave them out, or train a model from a --base that reads them, such as "
     "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 for other languages, or "
     "FacebookAI/roberta-base for emoji"},

    {reasons::kLabelsMismatch, "name its outputs as the rows do, with --labels"},
    {reasons::kIncompleteLabels, "correct it, or name them with --labels"},
    {reasons::kNotAClassifier, "to fine-tune it into one, give it to `noflip train` as --base"},
    {reasons::kNoHead, "to fine-tune them into one, give them to `noflip train` as --base"},
    {reasons::kIncompleteHead, "to fine-tune a new one, give them to `noflip train` as --base"},
    {reasons::kCustomHead,
     "to train a new head on its encoder, give it to `noflip train` as --base"},
    {reasons::kExtraHeadTensor, "or give the model to `noflip train` as --base for a new head"},
    {reasons::kNotAnExport, "`noflip updates export` writes one that has"},

    {reasons::kUnclearColumn, "name one with --{role}-column"},
    {reasons::kSeveralColumns, "name or number one with --{role}-column"},
    {reasons::kColumnPerPerson,
     "name or number one with --{role}-column, or give each person's label a row of its own, so "
     "that the commonest wins"},
    {reasons::kColumnZero, "--text-column and --label-column count columns from 1"},
    {reasons::kNoHeader,
     "add the header \"text,label\", or give names or numbers with --text-column and "
     "--label-column"},
    {reasons::kTableOrTexts,
     "for a table add a header, or give --text-column and --label-column; for texts use a JSON "
     "array"},
    {reasons::kHeaderOrRow,
     "for a header give --text-column {text_name} --label-column {label_name}, and for a row give "
     "--text-column {text_number} --label-column {label_number}"},
    {reasons::kNumberedHeaderOrRow,
     "if it is a header, change it to \"text,label\", and for a row give --text-column "
     "{text_number} --label-column {label_number}"},
    {reasons::kNoTexts, "check for a stray quote, or name the column with --text-column"},
    {reasons::kNotOneText, "give each text a row, or name another key with --text-column"},
    {reasons::kRivalLabelColumn, "say which is the label with --label-column"},
    {reasons::kMergedLabelHeader, "number one with --label-column, or give each label a row"},
    {reasons::kUnnamedLabel, "fill that in, or choose a column with --label-column"},
    {reasons::kNoChoices, "export them as CSV, and name the label with --label-column"},
    {reasons::kLabelIsList, "if the whole cell is one label, give --literal-labels"},
    {reasons::kAmbiguousLabel,
     "give each such row one label, or a list such as [\"a\", \"b\"], or remove it; or give "
     "--literal-labels if it is a label"},
    {reasons::kMissingValue,
     "or give --literal-labels if \"{marker}\" is a label and marks no missing value"},
    {reasons::kWrongEncoding,
     "save the file as UTF-8, or name its encoding, as in --encoding windows-1252 (or "
     "windows-1251, cp932, gb18030, utf-16le)"},
    {reasons::kUnknownEncoding,
     "--encoding takes the names that `iconv -l` lists, such as windows-1252"},
    {reasons::kAlreadyUtf8, "save the command's other files as UTF-8, and drop --encoding"},
});

}  // namespace

std::string DescribeError(const absl::Status& status) {
  const ErrorInfo info = ErrorInfoOf(status);
  const auto advice = std::ranges::find_if(kCliAdvice, [&](const CliAdvice& known) {
    return known.reason.name == info.reason && known.reason.subcase == info.subcase();
  });
  // The server leaves out all metadata when it is too large, and the advice is part of it.
  if (advice == kCliAdvice.end() || info.advice().empty()) return std::string(status.message());
  auto replacements = Placeholders(info.metadata);
  for (int i = 1; info.metadata.contains(absl::StrCat("label_", i)); ++i) {
    replacements["{confirm_flags}"] += ConfirmFlag(info.Value(absl::StrCat("label_", i)));
  }
  return MessageWithAdvice(status, absl::StrReplaceAll(advice->text, replacements));
}

std::string ConfirmFlag(std::string_view label) {
  // After a space, a label that starts with a dash would be read as another flag.
  return absl::StrCat(" --confirm", label.starts_with('-') ? "=" : " ", ShellQuote(label));
}

}  // namespace noflip::client
