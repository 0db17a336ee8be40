#include "core/data/json_rows.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/columns.h"

namespace noflip {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxDepth = 64;

// Cuts the text into rows ahead of the JSON parser, so that each has a line number and memory
// follows the largest row and not the file.
class RowCutter {
 public:
  explicit RowCutter(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  // Moves to the next row. False at the end.
  absl::StatusOr<bool> Advance() {
    while (!rest_.empty()) {
      const char c = rest_.front();
      if (c == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (c != ',' && !absl::ascii_isspace(c)) {
        // Joined files keep their byte order marks.
        if (!absl::ConsumePrefix(&rest_, "\ufeff")) return true;
        continue;
      }
      Skip(1);
    }
    if (in_array_) return ErrorAtLine(line_, "the array does not end; the file is cut short");
    return false;
  }

  // Takes up to the bracket or quote that closes the row, and at most the rest of a broken line.
  absl::StatusOr<std::string_view> Take() {
    int depth = 0;
    bool quoted = false;
    size_t size = 0;
    while (size < rest_.size()) {
      const char c = rest_[size++];
      if (c == '\n' && (quoted || depth == 0)) break;
      if (quoted && c == '\\') size = std::min(size + 1, rest_.size());
      if (c == '"') quoted = !quoted;
      if (quoted) continue;
      if ((c == '{' || c == '[') && ++depth > kMaxDepth) {
        return ErrorAtLine(line_, "brackets nest more than ", kMaxDepth, " deep, or do not close");
      }
      if (c == '}' || c == ']') --depth;
      if (depth <= 0 && (c == '}' || c == ']' || c == '"')) break;
    }
    const std::string_view row = rest_.substr(0, size);
    Skip(size);
    return row;
  }

 private:
  void Skip(size_t size) {
    line_ += static_cast<int>(std::ranges::count(rest_.substr(0, size), '\n'));
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
  int line_ = 1;
  bool in_array_ = false;
};

absl::StatusOr<std::string> Cell(const Json& row, std::optional<size_t> column, int line) {
  if (!column) return "";
  const auto field = std::next(row.begin(), static_cast<ptrdiff_t>(*column));
  if (field->is_structured()) {
    return ErrorAtLine(line, Quoted(field.key()), " is an ", field->type_name(),
                       "; a row has one text and one label, each a string or a number");
  }
  if (field->is_null()) return "";
  return field->is_string() ? field->get<std::string>() : field->dump();
}

// Remembers the columns while the keys stay the same.
class RowReader {
 public:
  explicit RowReader(const RowFormat& format) : format_(format) {}

  absl::StatusOr<RawRow> Read(std::string_view source, int line) {
    size_t fields = 0;
    const auto count_fields = [&fields](int depth, Json::parse_event_t event, Json&) {
      fields += depth == 1 && event == Json::parse_event_t::key;
      return true;
    };
    const Json row = Json::parse(source, count_fields, /*allow_exceptions=*/false);
    if (row.is_string()) return RawRow{.line = line, .text = row.get<std::string>()};
    if (!row.is_object() || row.empty()) {
      return ErrorAtLine(line, row.is_discarded() ? "not valid JSON" : "not a row", " at ",
                         Quoted(absl::StripAsciiWhitespace(source)),
                         R"(; a row looks like {"text": "...", "label": "..."})");
    }
    if (fields != row.size()) {
      return ErrorAtLine(line, "a key comes twice in ", Quoted(source),
                         "; give each row its own braces");
    }
    std::vector<std::string> keys;
    for (const auto& field : row.items()) keys.push_back(field.key());
    if (keys != keys_) {
      const absl::StatusOr<Columns> columns = FindColumns(keys, format_);
      if (!columns.ok()) return ErrorAtLine(line, columns.status().message());
      columns_ = *columns;
      keys_ = std::move(keys);
    }
    RawRow result{.line = line, .id = Cell(row, columns_.id, line).value_or("")};
    ASSIGN_OR_RETURN(result.text, Cell(row, columns_.text, line));
    ASSIGN_OR_RETURN(result.label, Cell(row, columns_.label, line));
    result.changed = Cell(row, columns_.changed, line).value_or("?");
    result.stale_label = Cell(row, columns_.stale_label, line).value_or("");
    return result;
  }

 private:
  const RowFormat& format_;
  std::vector<std::string> keys_;
  Columns columns_;
};

}  // namespace

bool LooksLikeJson(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  // JSON under a comment or a Markdown fence is refused as JSON, which names that line.
  if (text.starts_with('#') || text.starts_with("//") || text.starts_with("```")) {
    text = absl::StripLeadingAsciiWhitespace(text.substr(std::min(text.find('\n'), text.size())));
  }
  if (text.empty()) return false;
  const std::string_view inside = absl::StripLeadingAsciiWhitespace(text.substr(1));
  const std::string_view starts = text.front() == '{' ? "\"'}" : text.front() == '[' ? "{[\"]" : "";
  return !inside.empty() && starts.find(inside.front()) != starts.npos;
}

absl::StatusOr<std::vector<RawRow>> ParseJsonRows(std::string_view text, const RowFormat& format) {
  RowCutter cutter(text);
  RowReader reader(format);
  std::vector<RawRow> rows;
  while (true) {
    ASSIGN_OR_RETURN(const bool more, cutter.Advance());
    if (!more) return rows;
    const int line = cutter.line();
    ASSIGN_OR_RETURN(const std::string_view source, cutter.Take());
    ASSIGN_OR_RETURN(rows.emplace_back(), reader.Read(source, line));
  }
}

std::string JsonLine(const v1::Row& from) {
  Json row;
  if (!from.id().empty()) row["id"] = from.id();
  row["text"] = from.text();
  if (!from.label().empty()) row["label"] = from.label();
  if (from.has_changed()) row["changed"] = from.changed();
  if (!from.stale_label().empty()) row["stale_label"] = from.stale_label();
  if (from.has_confidence()) row["confidence"] = from.confidence();
  return row.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace noflip
