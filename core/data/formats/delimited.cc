// CSV, TSV and their relatives: finds the delimiter and the quoting.

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/data/csv.h"
#include "core/data/csv_faults.h"
#include "core/data/formats/formats.h"
#include "core/data/table_rows.h"

namespace noflip {
namespace {

struct Dialect {
  std::string_view text;  // Without Excel's line "sep=;".
  char delimiter = ',';
  bool declared = false;
  std::vector<TableRecord> sample;
  std::optional<size_t> header;
  double uniform_share = 0;  // The share of records with the commonest width, or 0 if that is 1.
};

// Many programs that write tabs never quote, so a quote in such a file may be ordinary text.
Quoting UsualQuoting(char delimiter) {
  return delimiter == '\t' ? Quoting::kLoose : Quoting::kDoubled;
}

Dialect TryDelimiter(std::string_view text, char delimiter, const RowFormat& format) {
  Dialect dialect{.text = text, .delimiter = delimiter};
  std::vector<TableRecord>& sample = dialect.sample;
  SplitRecords(text, delimiter, Quoting::kLoose, [&](const TableRecord& record) {
    sample.push_back(record);
    return sample.size() < kSampleRecords;
  }).IgnoreError();  // Reading the whole text will report the error.
  const size_t width = CommonestWidth(sample);
  const auto even = std::ranges::count(sample, width, [](const auto& r) { return r.cells.size(); });
  if (width > 1)
    dialect.uniform_share = static_cast<double>(even) / static_cast<double>(sample.size());
  dialect.header = FindHeader(sample, format);
  return dialect;
}

bool HasWideHeader(const Dialect& dialect) {
  return dialect.header && dialect.sample[*dialect.header].cells.size() > 1;
}

Dialect SniffDialect(const Source& source) {
  const std::string_view line = source.content.substr(0, source.content.find('\n'));
  const std::string_view bare = absl::StripPrefix(line, "\"");
  if (bare.size() > 4 && absl::StartsWithIgnoreCase(bare, "sep=") && absl::ascii_isascii(bare[4]) &&
      bare.find_first_not_of(std::string{bare[4], '"', '\r'}, 5) == bare.npos) {
    Dialect dialect = TryDelimiter(source.content.substr(line.size()), bare[4], source.format);
    dialect.declared = true;
    return dialect;
  }
  const auto score = [](const Dialect& d) { return d.uniform_share + HasWideHeader(d); };
  std::vector<Dialect> all;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    all.push_back(TryDelimiter(source.content, delimiter, source.format));
  }
  const auto best = std::ranges::max_element(all, {}, score);
  // If no delimiter makes a table, the file's name chooses between the tab and the comma.
  return std::move(score(*best) > 0 ? *best : all[source.extension == ".tsv" ? 0 : 2]);
}

Quoting FindQuoting(const Dialect& dialect) {
  const auto fits = [&](Quoting quoting) {
    return SplitRecords(dialect.text, dialect.delimiter, quoting, [](auto&) { return true; }).ok();
  };
  const bool backslash = absl::StrContains(dialect.text, "\\\"") && !fits(Quoting::kDoubled) &&
                         fits(Quoting::kBackslash);
  return backslash ? Quoting::kBackslash : UsualQuoting(dialect.delimiter);
}

absl::StatusOr<std::vector<TableRecord>> SplitAll(const Dialect& dialect, Quoting quoting,
                                                  const RowFormat& format) {
  // The first pass only counts, so that a file with too many rows takes no more memory.
  const size_t above = dialect.header ? *dialect.header + 1 : 0;
  size_t count = 0;
  RETURN_IF_ERROR(SplitRecords(dialect.text, dialect.delimiter, quoting,
                               [&](auto&) { return ++count <= format.max_rows + above; }));
  RETURN_IF_ERROR(CheckRowCount(count - std::min(count, above), format));
  std::vector<TableRecord> records;
  records.reserve(count);
  RETURN_IF_ERROR(
      SplitRecords(dialect.text, dialect.delimiter, quoting, [&](const TableRecord& record) {
        records.push_back(record);
        return true;
      }));
  return records;
}

}  // namespace

bool IsTableWithHeader(const Source& source) {
  const Dialect dialect = SniffDialect(source);
  return dialect.declared ||
         (HasWideHeader(dialect) &&
          (dialect.uniform_share > 0.5 ||
           NamesTextAndLabel(dialect.sample[*dialect.header].cells, source.format)));
}

bool IsTable(const Source& source) {
  const RowFormat& format = source.format;
  if (format.labels == RowFormat::Labels::kRequired || !format.text_column.empty() ||
      !format.label_column.empty() || source.extension == ".csv" || source.extension == ".tsv") {
    return true;
  }
  const Dialect dialect = SniffDialect(source);
  return dialect.delimiter == '\t' && dialect.uniform_share == 1;
}

bool MayBeTable(const Source& source) {
  const Dialect dialect = SniffDialect(source);
  const std::vector<TableRecord>& sample = dialect.sample;
  // Prose often has commas and seldom the other delimiters, so commas need stronger evidence.
  const double least_share = dialect.delimiter == ',' ? 0.9 : 0.5;
  if (dialect.uniform_share <= least_share || sample.size() < 2) return false;
  std::set<std::string_view> ends;
  for (const TableRecord& record : sample) ends.insert(record.cells.back());
  const bool ends_repeat = dialect.uniform_share == 1 && 2 * ends.size() < sample.size();
  return ends_repeat || std::ranges::all_of(sample, [&](const TableRecord& record) {
           return HasNoSpaceAfterDelimiter(record.source, dialect.delimiter) ||
                  absl::StrContains(record.source, '"');
         });
}

absl::Status ReadDelimited(const Source& source, RowBuilder& rows) {
  const Dialect dialect = SniffDialect(source);
  ASSIGN_OR_RETURN(std::vector<TableRecord> records,
                   SplitAll(dialect, FindQuoting(dialect), source.format));
  ASSIGN_OR_RETURN(TableLayout layout, FindLayout(records, source.format));
  if (const std::optional<int> line = FindStrayQuote(records, layout, dialect.delimiter, rows)) {
    absl::Status refusal = ErrorAtLine(
        *line, "a quote opens here and runs over lines that look like rows; remove it, or put ",
        "its cell in quotes and double it; for a text that has such lines, use JSON Lines");
    if (dialect.delimiter != '\t') return refusal;
    // The file may come from a program that never quotes. It does if every line is a whole row when
    // quotes are ignored.
    ASSIGN_OR_RETURN(records, SplitAll(dialect, Quoting::kNone, source.format));
    ASSIGN_OR_RETURN(layout, FindLayout(records, source.format));
    for (const TableRecord& record : std::span(records).subspan(layout.first)) {
      if (std::cmp_less(std::ranges::count(record.source, '\t') + 1, layout.width)) return refusal;
    }
  }
  RETURN_IF_ERROR(RefuseShiftedCells(records, layout, dialect.delimiter));
  return AddTable(records, layout, rows);
}

}  // namespace noflip
