#include "core/update/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "absl/strings/ascii.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/status.h"
#include "core/text/text.h"
#include "core/text/unicode.h"

namespace noflip {
namespace {

// The share of all rows that may be unreadable. Chat data with some rows of emoji alone stays well
// under it, and data with a second language that the vocabulary lacks often does not.
constexpr double kMaxUnreadableShare = 1.0 / 3;
// The share of one label's rows that may be. It is higher, because a label such as "thanks" can
// have many rows of emoji alone and still be learnt from its other rows.
constexpr double kMaxUnreadableShareOfLabel = 0.8;
// One or two stray rows with a label of their own should not stop a whole job.
constexpr size_t kMinRowsToJudgeLabel = 3;

// These samples put a share within about 2 and 10 points of the truth.
constexpr size_t kCoverageSampleRows = 2000;
constexpr size_t kCoverageSampleRowsOfLabel = 50;
// A text's start shows its script, so a long text costs no more than this.
constexpr size_t kCoverageSampleBytes = 1000;

using RowPointers = std::vector<const v1::Row*>;

struct VocabularyCoverage {
  int64_t rows = 0;
  int64_t unreadable_rows = 0;
  int64_t tokens = 0;
  int64_t unknown_tokens = 0;
  std::string_view example;  // An unreadable text.

  double unreadable_share() const {
    return static_cast<double>(unreadable_rows) / static_cast<double>(std::max<int64_t>(rows, 1));
  }
};

// A text is unreadable if most of its characters reach the model as an unknown token or not at all.
// Characters count, and not tokens, because a whole sentence of Thai is one unknown token. Spaces
// and ASCII punctuation are left out, since every vocabulary knows them.
void AddToCoverage(const Tokenizer& tokenizer, std::string_view whole,
                   VocabularyCoverage& coverage) {
  const std::string_view text = whole.substr(0, kCoverageSampleBytes);
  const Encoding encoding = tokenizer.EncodeWithOffsets(text, std::numeric_limits<int>::max());
  const std::u32string chars = DecodeUtf8(text);
  std::vector<bool> known(chars.size());
  for (size_t i = 0; i < encoding.ids.size(); ++i) {
    const auto [begin, end] = encoding.offsets[i];
    if (begin == end) continue;  // A special token around the text.
    const bool unknown = encoding.ids[i] == tokenizer.unknown_id();
    std::fill(known.begin() + begin, known.begin() + end, !unknown);
    coverage.tokens += 1;
    coverage.unknown_tokens += unknown ? 1 : 0;
  }
  int64_t balance = 0;
  for (size_t i = 0; i < chars.size(); ++i) {
    const char32_t c = chars[i];
    if (IsWhitespace(c) || (c < 0x80 && absl::ascii_ispunct(static_cast<unsigned char>(c))))
      continue;
    balance += known[i] ? 1 : -1;
  }
  coverage.rows += 1;
  if (balance < 0 && coverage.unreadable_rows++ == 0) coverage.example = whole;
}

// Takes one row at random from each of `sample_size` equal stretches of `rows`. A fixed stride
// could fall in step with rows that alternate between two languages.
VocabularyCoverage MeasureCoverage(const Tokenizer& tokenizer, const RowPointers& rows,
                                   size_t sample_size) {
  const size_t count = std::min(sample_size, rows.size());
  std::minstd_rand random(rows.size());
  VocabularyCoverage coverage;
  for (size_t i = 0; i < count; ++i) {
    const size_t begin = i * rows.size() / count;
    const size_t end = (i + 1) * rows.size() / count;
    AddToCoverage(tokenizer, rows[begin + random() % (end - begin)]->text(), coverage);
  }
  return coverage;
}

absl::Status RefuseUnreadable(std::string_view which_rows, const VocabularyCoverage& coverage) {
  const double unknown_share = static_cast<double>(coverage.unknown_tokens) /
                               static_cast<double>(std::max<int64_t>(coverage.tokens, 1));
  return WithReason(
      Refuse("the encoder's vocabulary cannot read ",
             std::lround(100 * coverage.unreadable_share()), "% of ", which_rows, ", such as ",
             Quoted(coverage.example), ": ", std::lround(100 * unknown_share),
             "% of all their tokens are unknown, so the model could not tell such texts apart"),
      reasons::kUnreadableTexts);
}

}  // namespace

absl::Status CheckVocabularyCovers(const LoadedCheckpoint& checkpoint,
                                   std::span<const v1::Row> rows) {
  RowPointers all;
  all.reserve(rows.size());
  for (const v1::Row& row : rows) all.push_back(&row);
  const VocabularyCoverage whole =
      MeasureCoverage(checkpoint.tokenizer(), all, kCoverageSampleRows);
  if (whole.unreadable_share() > kMaxUnreadableShare) return RefuseUnreadable("the rows", whole);

  std::map<std::string_view, RowPointers> by_label;
  for (const v1::Row& row : rows) {
    if (!row.label().empty())
      by_label[FormatOf(row.label()).MainLabel(row.label())].push_back(&row);
  }
  for (const auto& [label, its_rows] : by_label) {
    if (its_rows.size() < kMinRowsToJudgeLabel) continue;
    const VocabularyCoverage coverage =
        MeasureCoverage(checkpoint.tokenizer(), its_rows, kCoverageSampleRowsOfLabel);
    if (coverage.unreadable_share() > kMaxUnreadableShareOfLabel) {
      return RefuseUnreadable("the rows with the label " + Quoted(label), coverage);
    }
  }
  return absl::OkStatus();
}

}  // namespace noflip
