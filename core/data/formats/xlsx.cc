// Excel's workbooks, which are zip archives of XML. A cell gives the value that was last saved.

#include <minizip/mz.h>
#include <minizip/mz_strm.h>
#include <minizip/mz_zip.h>
#include <minizip/mz_zip_rw.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/formats/formats.h"
#include "core/data/row_reasons.h"
#include "core/data/table_rows.h"
#include "core/data/xml.h"

namespace noflip {
namespace {

absl::Status DamagedWorkbook(std::string_view cause) {
  return Refuse("the workbook is damaged (", cause,
                "); open it and save it again, or as CSV UTF-8");
}

// A string with mixed formatting is stored as several runs. Its phonetic guides are left out.
std::string StringIn(const XmlElement& item) {
  std::string text = item.Child("t").Text();
  for (const XmlElement& run : item.Children("r")) text += run.Child("t").Text();
  return text;
}

absl::StatusOr<std::string> CellValue(const XmlElement& cell, std::span<const std::string> shared) {
  const std::string_view type = cell.Attribute("t");
  std::string value = type == "inlineStr" ? StringIn(cell.Child("is")) : cell.Child("v").Text();
  if (value.empty() && type != "str" && !cell.Children("f").empty()) {
    return Refuse("the formula in ", Quoted(cell.Attribute("r")),
                  " has no saved value; open the workbook in a spreadsheet, and save it again");
  }
  if (value.empty()) return value;

  if (type == "b") return value == "1" ? "TRUE" : "FALSE";
  if (double number = 0; (type.empty() || type == "n") && absl::SimpleAtod(value, &number)) {
    return absl::StrFormat("%.15g", number);  // Excel shows 15 digits, and stores 17.
  }
  if (size_t index = 0; type == "s") {
    if (!absl::SimpleAtoi(value, &index) || index >= shared.size()) {
      return DamagedWorkbook("a cell's text is missing");
    }
    value = shared[index];
  }
  if (!IsValidUtf8(value)) return DamagedWorkbook("a cell is not UTF-8");
  absl::StrReplaceAll({{"_x000D_\r\n", "\n"},
                       {"_x000D_\n", "\n"},
                       {"\r\n", "\n"},
                       {"_x000D_", "\r"},
                       {"_x000A_", "\n"},
                       {"_x0009_", "\t"},
                       {"_x005F_", "_"}},
                      &value);
  return std::string(absl::StripAsciiWhitespace(value));
}

// Returns the column of a reference such as "AB7", counted from 1, or 0 if it has no letters.
size_t ColumnNumber(std::string_view reference) {
  size_t number = 0;
  for (const char letter : reference.substr(0, 4)) {
    if (absl::ascii_isupper(letter)) number = number * 26 + (letter - 'A' + 1);
  }
  return number;
}

// Copies the value of a cell that is merged downwards into all of its rows, as a spreadsheet shows
// it. Cells in the header are not copied.
absl::Status FillMergedCells(const XmlElement& sheet, std::vector<TableRecord>& records,
                             const RowFormat& format, size_t& bytes) {
  const auto row_of = [](std::string_view reference) {
    int row = 0;
    const size_t digits = std::min(reference.find_first_of("0123456789"), reference.size());
    return absl::SimpleAtoi(reference.substr(digits), &row) ? row : 0;
  };
  for (const XmlElement& merged : sheet.Child("mergeCells").Children("mergeCell")) {
    const std::pair<std::string_view, std::string_view> range =
        absl::StrSplit(merged.Attribute("ref"), ':');
    const size_t column = ColumnNumber(range.first);
    auto record = std::ranges::lower_bound(records, row_of(range.first), {}, &TableRecord::line);
    if (record == records.end() || record->line != row_of(range.first)) continue;
    const std::string value(record->Cell(column - 1));
    if (NamesTextAndLabel(record->cells, format)) {
      if (ColumnNumber(range.second) == column || !NamesLabel(value, format) ||
          !format.label_column.empty())
        continue;
      return WithReason(ErrorAtLine(record->line, Quoted(value), " is merged over several columns"),
                        reasons::kMergedLabelHeader);
    }

    if (value.empty()) continue;
    for (++record; record != records.end() && record->line <= row_of(range.second); ++record) {
      RETURN_IF_ERROR(CheckByteCount(bytes += value.size() + column * sizeof(std::string), format));
      record->cells.resize(std::max(column, record->cells.size()));
      record->cells[column - 1] = value;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<TableRecord>> RecordsOfSheet(const XmlElement& sheet,
                                                        std::span<const std::string> shared,
                                                        const RowFormat& format, size_t& bytes) {
  std::vector<TableRecord> records;
  uint32_t line = 0;
  for (const XmlElement& row : sheet.Child("sheetData").Children("row")) {
    if (const uint32_t next = line + 1; !absl::SimpleAtoi(row.Attribute("r"), &line)) line = next;
    TableRecord record{.line = static_cast<int>(line)};
    size_t column = 0;
    for (const XmlElement& cell : row.Children("c")) {
      column = std::max(column + 1, ColumnNumber(cell.Attribute("r")));
      if (column > kMaxCells) return DamagedWorkbook("a row has too many cells");
      ASSIGN_OR_RETURN(std::string value, CellValue(cell, shared));
      if (value.empty()) continue;
      bytes += value.size() + (column - record.cells.size()) * sizeof(std::string);
      RETURN_IF_ERROR(CheckByteCount(bytes, format));
      record.cells.resize(column);
      record.cells.back() = std::move(value);
    }
    if (!record.cells.empty()) records.push_back(std::move(record));
  }
  RETURN_IF_ERROR(FillMergedCells(sheet, records, format, bytes));
  return records;
}

struct Sheet {
  std::string name;
  std::vector<TableRecord> records;
};

// A workbook often also has a sheet of instructions or a list of labels. Such a sheet has no
// recognisable text and label columns, and no column whose values repeat as labels do.
bool MayHoldRows(const Sheet& sheet, const RowFormat& format) {
  const absl::StatusOr<TableLayout> layout = FindLayout(sheet.records, format);
  if (layout.ok() && (layout->has_header || layout->columns.label)) return true;
  std::set<std::pair<size_t, std::string_view>> seen;
  for (const TableRecord& record : sheet.records) {
    const auto filled = [](const std::string& cell) { return !cell.empty(); };
    if (std::ranges::count_if(record.cells, filled) < 2) continue;
    for (size_t i = 0; i < record.cells.size(); ++i) {
      if (filled(record.cells[i]) && !seen.emplace(i, record.cells[i]).second) return true;
    }
  }
  return false;
}

// Reads the sheets that are neither hidden nor empty.
absl::StatusOr<std::vector<Sheet>> ReadSheets(WorkbookParts part, const RowFormat& format) {
  XmlDocument document;
  const auto parse = [&](const std::string& path) -> absl::StatusOr<XmlElement> {
    ASSIGN_OR_RETURN(std::string text, part(path));
    if (text.empty()) return DamagedWorkbook("it lacks " + Quoted(path));
    absl::StatusOr<XmlElement> root = document.Parse(std::move(text));
    if (!root.ok()) return DamagedWorkbook(root.status().message());
    return root;
  };
  std::map<std::string, std::string, std::less<>> paths;  // By the id of their relationship.
  std::string shared_path;
  ASSIGN_OR_RETURN(const XmlElement relationships, parse("xl/_rels/workbook.xml.rels"));
  for (const XmlElement& link : relationships.Children("Relationship")) {
    const std::string target(link.Attribute("Target"));
    const std::string path = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    if (link.Attribute("Type").ends_with("/sharedStrings")) shared_path = path;
    paths[std::string(link.Attribute("Id"))] = path;
  }
  std::vector<std::string> shared;
  if (!shared_path.empty()) {
    ASSIGN_OR_RETURN(const XmlElement strings, parse(shared_path));
    for (const XmlElement& item : strings.Children("si")) shared.push_back(StringIn(item));
  }
  std::vector<std::pair<std::string, std::string>> visible;  // Names and paths.
  ASSIGN_OR_RETURN(const XmlElement workbook, parse("xl/workbook.xml"));
  for (const XmlElement& sheet : workbook.Child("sheets").Children("sheet")) {
    if (sheet.Attribute("state").ends_with("idden")) continue;  // Or "veryHidden".
    visible.emplace_back(sheet.Attribute("name"), paths[std::string(sheet.Attribute("id"))]);
  }
  std::vector<Sheet> sheets;
  size_t bytes = 0;
  for (const auto& [name, path] : visible) {
    ASSIGN_OR_RETURN(const XmlElement sheet, parse(path));
    ASSIGN_OR_RETURN(std::vector<TableRecord> records,
                     RecordsOfSheet(sheet, shared, format, bytes));
    if (!records.empty()) sheets.push_back({name, std::move(records)});
  }
  return sheets;
}

}  // namespace

absl::Status ReadWorkbook(WorkbookParts part, RowBuilder& rows) {
  ASSIGN_OR_RETURN(std::vector<Sheet> sheets, ReadSheets(part, rows.format()));
  if (sheets.empty()) return Refuse("has no rows");
  std::vector<std::string> names(sheets.size());
  std::ranges::transform(sheets, names.begin(), &Sheet::name);
  if (sheets.size() > 1) {
    std::erase_if(sheets, [&](const Sheet& sheet) { return !MayHoldRows(sheet, rows.format()); });
  }
  if (sheets.size() != 1) {
    return Refuse("cannot tell which of the sheets ", ListedQuoted(names),
                  " holds the rows; hide the others, or save that one as CSV UTF-8");
  }
  if (names.size() > 1) {
    rows.Warn(absl::StrCat("of the sheets ", ListedQuoted(names), ", read only ",
                           Quoted(sheets[0].name)));
  }
  ASSIGN_OR_RETURN(TableLayout layout, FindLayout(sheets[0].records, rows.format()));
  // A sheet's cells cannot shift as CSV's can, so cells to the right of the header are only notes.
  if (layout.has_header) layout.width = kMaxCells;
  return AddTable(sheets[0].records, layout, rows);
}

absl::Status ReadXlsx(const Source& source, RowBuilder& rows) {
  void* zip = mz_zip_reader_create();
  const absl::Cleanup close = [&zip] { mz_zip_reader_delete(&zip); };
  // minizip only reads the buffer.
  auto* bytes = reinterpret_cast<uint8_t*>(const_cast<char*>(source.content.data()));
  if (mz_zip_reader_open_buffer(zip, bytes, static_cast<int32_t>(source.content.size()), 0) !=
      MZ_OK) {
    return Refuse("its zip data is damaged or cut short; copy or fetch it again");
  }
  if (mz_zip_reader_locate_entry(zip, "xl/workbook.xml", /*ignore_case=*/1) != MZ_OK) {
    return Refuse("is a zip archive or a document, and no xlsx workbook; unpack it, or save the ",
                  "sheet as xlsx or CSV UTF-8");
  }
  size_t unpacked = 0;
  const auto part = [&](const std::string& path) -> absl::StatusOr<std::string> {
    mz_zip_file* entry = nullptr;
    if (mz_zip_reader_locate_entry(zip, path.c_str(), /*ignore_case=*/1) != MZ_OK ||
        mz_zip_reader_entry_get_info(zip, &entry) != MZ_OK) {
      return "";
    }
    RETURN_IF_ERROR(CheckByteCount(entry->uncompressed_size, source.format));
    RETURN_IF_ERROR(CheckByteCount(unpacked += entry->uncompressed_size, source.format));
    std::string text(entry->uncompressed_size, '\0');
    if (mz_zip_reader_entry_save_buffer(zip, text.data(), static_cast<int32_t>(text.size())) !=
        MZ_OK) {
      return DamagedWorkbook("it cannot be unpacked");
    }
    return text;
  };
  return ReadWorkbook(part, rows);
}

}  // namespace noflip
