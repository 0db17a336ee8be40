// The readers of files of rows, and the parser of trees.

#include "absl/log/check.h"
#include "absl/strings/str_join.h"
#include "core/base/printable.h"
#include "core/data/answer.h"
#include "core/data/csv.h"
#include "core/data/decode.h"
#include "core/data/formats/formats.h"
#include "core/data/label_cells.h"
#include "core/data/row_file.h"
#include "tests/fuzz/targets.h"
#include "tests/support/gzip.h"

namespace noflip {
namespace {

// Takes the input's first byte, which chooses the flags. With '1', labels are optional.
RowFormat TakeFormat(std::string_view& input) {
  const unsigned choice = input.empty() ? 0 : static_cast<unsigned char>(input[0] - '0');
  input.remove_prefix(input.empty() ? 0 : 1);
  return {.labels = static_cast<RowFormat::Labels>(choice % 3),
          .text_column = std::array{"", "2", "q"}[choice / 3 % 3],
          .label_column = std::array{"", "1", "a"}[choice / 9 % 3],
          .encoding = std::array{"", "windows-1252", "utf-16le"}[choice / 27 % 3],
          .literal_labels = choice > 200,
          .max_rows = 100,
          .max_bytes = 1 << 20};
}

bool CheckFileRows(const absl::StatusOr<FileRows>& file, const RowFormat& format) {
  CHECK(!absl::IsInternal(file.status())) << file.status();
  CheckPrintable(file.status().message());
  if (!file.ok()) return false;
  for (const std::string& warning : file->warnings) CheckPrintable(warning);
  for (const FileRow& row : file->rows) {
    CHECK(IsValidUtf8(row.id) && IsValidUtf8(row.text) && IsValidUtf8(row.label) &&
          IsValidUtf8(row.stale_label));
    CHECK(format.labels != RowFormat::Labels::kRequired || !row.label.empty());
    CHECK(format.literal_labels || !MarksMissingValue(row.label));
  }
  CHECK(IsValidUtf8(file->summary.text_column) && IsValidUtf8(file->summary.label_column));
  CHECK(!file->rows.empty() && file->rows.size() <= format.max_rows);
  CHECK_EQ(file->summary.rows, file->rows.size());
  return true;
}

bool AnyRowFile(std::string_view input) {
  const RowFormat format = TakeFormat(input);
  const char* name = input.size() % 2 == 0 ? "a.csv" : "a";
  return CheckFileRows(ParseRowFile(std::string(input), name, format), format);
}

bool CheckBuilt(const absl::Status& read, RowBuilder& rows) {
  return CheckFileRows(read.ok() ? rows.Finish() : read, rows.format());
}

// One reader, whether or not the input would be taken for its format.
template <absl::Status (*kRead)(const Source&, RowBuilder&)>
bool OneFormat(std::string_view input) {
  const RowFormat format = TakeFormat(input);
  const absl::StatusOr<std::string> text = DecodeText(std::string(input), {});
  if (!text.ok()) return false;
  RowBuilder rows(format);
  return CheckBuilt(kRead({*text, "", format}, rows), rows);
}

bool WorkbookXml(std::string_view input) {
  const RowFormat format = TakeFormat(input);
  const auto parts = PartsOf<4>(input);
  const auto part = [&](const std::string& path) {
    return parts[path.ends_with(".rels") ? 0 : path == "xl/workbook.xml" ? 1 : path == "s" ? 2 : 3];
  };
  RowBuilder rows(format);
  return CheckBuilt(ReadWorkbook(part, rows), rows);
}

bool CsvCells(std::string_view input) {
  const auto split = [](std::string_view text) {
    std::vector<std::string> cells;
    SplitRecords(text, ',', Quoting::kDoubled, [&](const TableRecord& record) {
      cells = record.cells;
      return false;
    }).IgnoreError();
    return cells;
  };
  const std::vector<std::string> cells = split(input);
  CHECK(split(JoinRecord(std::vector<std::string_view>(cells.begin(), cells.end()), ',')) == cells);
  return !cells.empty();
}

bool Trees(std::string_view input) {
  const auto [text, answer] = PartsOf<2>(input);
  const absl::StatusOr<std::string> plain = NormalizeAnswer(text, answer);
  if (!plain.ok() || !LooksLikeTree(answer)) return false;
  CHECK_EQ(WriteTree(ParseTree(*plain).value()), *plain);
  CHECK_OK(NormalizeAnswer(text, *plain).status());
  return true;
}

}  // namespace

std::vector<FuzzTarget> RowTargets() {
  const std::string table = "id,Text,label\r\n1,\"a, \"\"b\"\"\nc\",3.0\r\n2,'=é,A b\r\n3,d,ab\r\n";
  const std::string fasttext = "1__label__a wake me\nhi, you __label__b\n__label__a , c\n";
  const std::string rasa =
      "1nlu:\n- intent: a\n  examples: |\n    - to [b](c) [d]{\"e\": 1}\n- regex: f\n"
      "- intent: g\n  examples:\n  - text: \"h\\n\"\n";
  return {
      {"row_file",
       AnyRowFile,
       {"0" + table, "1" + Gzipped(table), fasttext, rasa, "2wake me\n\nplay it\n",
        "Ktext,label\ncaf\xe9,x\n", R"(0[{"text": "a", "label": 1}])",
        std::string("2\xff\xfe"
                    "a\0 \0b\0",
                    9)}},
      {"table",
       OneFormat<ReadDelimited>,
       {"0" + table, "0sep=;\nTitle\nintent;utt\nx;a\nintent;utt\n1e+2;b",
        "0a b\tx\n\"c\tx\nd\"\tx",
        "1text,label,label_text,answer,changed\n\"a\\\"\",1,NA,accept,yes\nb,['c'],,ignore,\n",
        "1text|labels\na|{\"choices\": [\"x\"]}\nb|c(\"y\")\nb|[]\nb|[2]\n"}},
      {"csv_cells", CsvCells, {"a, \"b\"\"\n\" ,'=c,,d\n"}},
      {"json",
       OneFormat<ReadJson>,
       {R"(1[{"id": 1, "text": "\ud83d\ude00\ud83d", "label": 3.0, "a": [{"b": "]"}, NaN]}, "b"])",
        R"(0{"a": {"b": [{"c": 1}], "d": [["e f", {"cats": {"x": 1}}], ["g h", ["x"]]]}})",
        R"(0{"text": {"0": "a"}, "label": {"0": true}})",
        R"(0{"data": {"text": "a"}, "annotations": [{"was_cancelled": false, "result":
            [{"from_name": "a", "value": {"choices": ["x"]}}]}]} {"row": {"utt": "b", "tag": 1}})"}},
      {"fasttext", OneFormat<ReadFastText>, {fasttext}},
      {"rasa", OneFormat<ReadRasa>, {rasa}},
      {"workbook",
       WorkbookXml,
       {absl::StrJoin(
           {R"(0<r><Relationship Id="a" Target="b"/><Relationship Type="/sharedStrings" Target="/s"/></r>)",
            R"(<?xml version="1.0"?><w><sheets><sheet name="A" r:id="a"/></sheets></w>)",
            R"(<s><si><t>text</t></si><si><r><t>a&amp;</t></r><r><t><![CDATA[b]]></t></r></si></s>)",
            R"(<w><sheetData><row r="2"><c r="B2" t="s"><v>0</v></c><c t="inlineStr"><is><t>label</t>
               </is></c></row><row><c/><c t="s"><v>1</v></c><c><v>3</v></c></row></sheetData></w>)"},
           kNextPart)}},
      {"tree",
       Trees,
       {absl::StrCat("to Ann's [é]", kNextPart,
                     "[IN:GO to [SL:TO [IN:HOME [SL:OF ann ] ] ] [SL:X \\[é ] ]")}}};
}

}  // namespace noflip
