// CoNLL: a word and its tag on each line, and an empty line after each sentence. The tag is the
// last column, in the BIO, IOB1, BIOES or BILOU scheme. A row's text is its words with spaces
// between.

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/characters.h"
#include "core/data/columns.h"
#include "core/data/csv.h"
#include "core/data/formats/formats.h"
#include "core/data/label_spelling.h"
#include "core/data/parts_format.h"

namespace noflip {
namespace {

// A longer sentence is a file that has lost its empty lines.
constexpr size_t kMaxSentenceWords = 5000;

struct ConllLine {
  int number = 0;
  std::vector<std::string> fields;  // Empty between sentences.
};

bool IsEntityTag(std::string_view tag) {
  return tag.size() > 2 && tag[1] == '-' && absl::StrContains("BIESLU", tag[0]);
}

bool HasTag(const ConllLine& line) {
  return line.fields.size() > 1 && (line.fields.back() == "O" || IsEntityTag(line.fields.back()));
}

bool IsConllHeader(const ConllLine& line) {
  const std::string name = NameKey(line.fields.back());
  return line.fields.size() > 1 &&
         (absl::StrContains(name, "tag") || name.starts_with("label") || name == "ner" ||
          name == "entity" || name == "bio" || name == "iob");
}

// A spreadsheet saves the columns with commas or semicolons between them.
std::vector<std::string> ConllFields(std::string_view line, char delimiter) {
  std::vector<std::string> fields;
  if (delimiter == ' ') {
    fields = absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  } else {
    SplitRecords(line, delimiter, Quoting::kLoose, [&](const TableRecord& record) {
      fields = record.cells;
      return false;
    }).IgnoreError();
  }
  for (std::string& field : fields) field = std::string(TrimSpaces(field));
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

// Visits each line but for comments, until `visit` returns false.
void ForEachConllLine(std::string_view content, char delimiter,
                      absl::FunctionRef<bool(const ConllLine&)> visit) {
  ConllLine line;
  for (const std::string_view source : absl::StrSplit(content, '\n')) {
    line = {line.number + 1, ConllFields(source, delimiter)};
    if (source.starts_with('#') && !HasTag(line)) continue;
    if (!line.fields.empty() && line.fields[0] == "-DOCSTART-") line.fields.clear();
    if (!visit(line)) return;
  }
}

// The delimiter under which nearly all of the first lines are a word and a tag. A few others may
// be a header, or faults that the reader should name.
std::optional<char> ConllDelimiter(const Source& source) {
  constexpr int kSampleLines = 2000;
  constexpr int kMaxUntaggedToStart = 5;
  for (const char delimiter : {'\t', ',', ';', ' '}) {
    int tagged = 0;
    int untagged = 0;
    bool outside = false;
    bool inside = source.extension == ".conll";
    ForEachConllLine(source.content, delimiter, [&](const ConllLine& line) {
      if (line.fields.empty()) return true;
      // In a table of texts whose labels look like tags, a text has several words.
      const bool is_word = HasTag(line) && !absl::StrContains(line.fields[0], ' ');
      ++(is_word ? tagged : untagged);
      if (is_word) (line.fields.back() == "O" ? outside : inside) = true;
      return line.number < kSampleLines && untagged <= std::max(kMaxUntaggedToStart, tagged);
    });
    if (inside && outside && tagged > 3 * untagged) return delimiter;
  }
  return std::nullopt;
}

// Adds the row of a sentence, whose lines all have a tag.
absl::Status AddSentence(std::span<const ConllLine> lines, RowBuilder& rows) {
  if (lines.empty()) return absl::OkStatus();
  // Some files number the words of each sentence in a first column.
  bool numbered = true;
  for (size_t i = 0; i < lines.size(); ++i)
    numbered &= lines[i].fields.size() > 2 && lines[i].fields[0] == absl::StrCat(i + 1);

  std::string text;
  int32_t length = 0;
  Parts entities;
  bool open = false;
  for (const ConllLine& line : lines) {
    const std::string& word = line.fields[numbered ? 1 : 0];
    const std::string& tag = line.fields.back();
    if (word.empty()) return ErrorAtLine(line.number, "the tag ", Quoted(tag), " has no word");
    const int32_t begin = text.empty() ? 0 : length + 1;
    absl::StrAppend(&text, text.empty() ? "" : " ", word);
    length = begin + Characters(word).size();
    const std::string label = tag == "O" ? "" : tag.substr(2);
    if (open && entities.back().label == label && absl::StrContains("IEL", tag[0])) {
      entities.back().end = length;
    } else if (!label.empty()) {
      entities.push_back({begin, length, label});
    }
    open = tag[0] == 'B' || tag[0] == 'I';
  }
  return rows.Add(lines[0].number, text, EntityFormat().Write(std::move(entities)));
}

}  // namespace

bool IsConll(const Source& source) { return ConllDelimiter(source).has_value(); }

absl::Status ReadConll(const Source& source, RowBuilder& rows) {
  if (!source.format.text_column.empty() || !source.format.label_column.empty())
    return Refuse("is CoNLL, whose words come first and whose tags come last; name no column");
  std::vector<ConllLine> sentence;
  absl::Status status;
  ForEachConllLine(
      source.content, ConllDelimiter(source).value_or(' '), [&](const ConllLine& line) {
        if (line.fields.empty()) {
          status = AddSentence(std::exchange(sentence, {}), rows);
        } else if (HasTag(line) && sentence.size() < kMaxSentenceWords) {
          sentence.push_back(line);
        } else if (HasTag(line)) {
          status =
              ErrorAtLine(sentence[0].number, "a sentence of over 5,000 words starts here; put an ",
                          "empty line after each sentence");
        } else if (line.number == 1 && IsConllHeader(line)) {
          rows.LeaveOut("header", line.number);
        } else {
          status = ErrorAtLine(line.number, ListedQuoted(line.fields),
                               " is not a word with a tag such as O, B-PER or I-PER");
        }
        return status.ok();
      });
  RETURN_IF_ERROR(status);
  return AddSentence(sentence, rows);
}

}  // namespace noflip
