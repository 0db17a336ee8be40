#include "core/data/row_file.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/decode.h"
#include "core/data/file_bytes.h"
#include "core/data/formats/formats.h"
#include "core/data/row_reasons.h"

namespace noflip {
namespace {

// A file has a format if it starts with `start` and passes `test`, where those are set.
struct FileFormat {
  std::string_view name;
  bool binary = false;  // It is recognised and read before any decoding.
  std::string_view start;
  bool (*test)(const Source&) = nullptr;
  absl::Status (*read)(const Source&, RowBuilder&) = nullptr;
  std::string_view advice;  // The advice for a format that has no reader.
};

constexpr std::string_view kUnpack = "unpack it, or pack it with gzip";
constexpr std::string_view kToCsv = "convert it to CSV or JSON Lines";

absl::Status RefuseTableOrTexts(const Source& /*source*/, RowBuilder& /*rows*/) {
  return WithReason(Refuse("is either a table with no header or a text a line"),
                    reasons::kTableOrTexts);
}

// The first format that matches is used, so the order matters.
constexpr auto kFileFormats = std::to_array<FileFormat>({
    {.name = "xlsx", .binary = true, .start = "PK\x03\x04", .read = ReadXlsx},
    {.name = "an xls workbook, or one with a password",
     .binary = true,
     .start = "\xd0\xcf\x11\xe0",
     .advice = "save it as xlsx without a password, or as CSV UTF-8"},
    {.name = "a Parquet file",
     .binary = true,
     .start = "PAR1",
     .test = [](const Source& source) { return source.content.ends_with("PAR1"); },
     .advice = R"(convert it with pandas.read_parquet(FILE).to_csv("rows.csv", index=False))"},
    {.name = "an Arrow file", .binary = true, .start = "ARROW1", .advice = kToCsv},
    {.name = "an Arrow stream", .binary = true, .start = "\xff\xff\xff\xff", .advice = kToCsv},
    {.name = "a bzip2 archive",
     .binary = true,
     .start = "BZh",
     .test = [](const Source& source) { return source.content.find("1AY&SY") == 4; },
     .advice = kUnpack},
    {.name = "an xz archive", .binary = true, .start = "\xfd\x37zXZ", .advice = kUnpack},
    {.name = "a zstd archive", .binary = true, .start = "\x28\xb5\x2f\xfd", .advice = kUnpack},
    {.name = "a Git LFS pointer",
     .start = "version https://git-lfs",
     .advice = "fetch the file itself with `git lfs pull`"},
    {.name = "XML", .start = "<?xml", .advice = kToCsv},
    {.name = "a web page", .start = "<!DOCTYPE", .advice = "download the file itself"},
    {.name = "Rasa's Markdown",
     .start = "## ",
     .test = [](const Source& source) { return absl::StrContains(source.content, "## intent:"); },
     .advice = "convert it to YAML with Rasa 2's `rasa data convert nlu`"},
    {.name = "JSON", .test = IsJson, .read = ReadJson},
    {.name = "CoNLL", .test = IsConll, .read = ReadConll},
    {.name = "Rasa YAML", .test = IsYaml, .read = ReadRasa},
    {.name = "table", .test = IsTableWithHeader, .read = ReadDelimited},
    {.name = "fastText", .test = IsFastText, .read = ReadFastText},
    {.name = "table", .test = IsTable, .read = ReadDelimited},
    {.name = "table or texts", .test = MayBeTable, .read = RefuseTableOrTexts},
    {.name = "plain text", .read = ReadPlainText},
});

// Whether the first text is a header that was not split into cells. That happens when a spreadsheet
// has quoted each whole line, or R has written spaces between the cells.
bool IsUnsplitHeader(const FileRow& first) {
  constexpr size_t kMaxHeaderWords = 5;  // A longer line is more likely a real text.
  const std::vector<std::string> words =
      absl::StrSplit(first.text, absl::ByAnyChar(",;|\t \""), absl::SkipEmpty());
  const bool prose = words.size() > 2 && first.text.find_first_of(",;|\t\"") == std::string::npos;
  return first.line == 1 && first.label.empty() && !prose && words.size() <= kMaxHeaderWords &&
         std::ranges::count(words, "text", NameKey) > 0 && NamesTextAndLabel(words, {});
}

absl::StatusOr<FileRows> ReadAnyFormat(std::string content, const std::string& path,
                                       const RowFormat& format) {
  ASSIGN_OR_RETURN(content, Gunzip(std::move(content), format));
  const std::string extension =
      std::filesystem::path(absl::StripSuffix(absl::AsciiStrToLower(path), ".gz")).extension();
  const auto find = [&](bool binary) {
    return std::ranges::find_if(kFileFormats, [&](const FileFormat& known) {
      return known.binary == binary && content.starts_with(known.start) &&
             (known.test == nullptr || known.test({content, extension, format}));
    });
  };
  const FileFormat* found = find(/*binary=*/true);
  if (found == kFileFormats.end()) {
    ASSIGN_OR_RETURN(content, DecodeText(std::move(content), format));
    found = find(/*binary=*/false);
  }
  if (found->read == nullptr) return Refuse("is ", found->name, "; ", found->advice);
  RowBuilder builder(format);
  RETURN_IF_ERROR(found->read({content, extension, format}, builder));
  ASSIGN_OR_RETURN(FileRows result, builder.Finish());
  if (found->read != ReadJson && IsUnsplitHeader(result.rows.front())) {
    return ErrorAtLine(1, Quoted(result.rows.front().text),
                       " looks like a header in one cell; save ",
                       "the file as CSV with a column for each name, or remove the line");
  }
  result.summary.file = RowFileName(path);
  result.summary.format = found->name;
  for (std::string& warning : result.warnings) warning.insert(0, result.summary.file + ": ");
  return result;
}

}  // namespace

std::string RowFileName(const std::string& path) {
  return path == "-" ? "standard input" : Printable(path);
}

absl::StatusOr<FileRows> ReadRowFile(const std::string& path, const RowFormat& format) {
  absl::StatusOr<std::string> bytes = CatchExceptions([&] { return ReadFileBytes(path, format); });
  RETURN_IF_ERROR(About(RowFileName(path), bytes.status()));
  return ParseRowFile(*std::move(bytes), path, format);
}

absl::StatusOr<FileRows> ParseRowFile(std::string bytes, const std::string& path,
                                      const RowFormat& format) {
  absl::StatusOr<FileRows> rows =
      CatchExceptions([&] { return ReadAnyFormat(std::move(bytes), path, format); });
  RETURN_IF_ERROR(About(RowFileName(path), rows.status()));
  return rows;
}

}  // namespace noflip
