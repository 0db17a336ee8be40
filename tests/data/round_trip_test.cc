// Seeded properties: whatever rows are written, in whatever format, are the rows that are read.

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/data/row_export.h"
#include "core/data/row_file.h"
#include "tests/support/gzip.h"
#include "tests/support/seeds.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using Cells = std::array<std::string, 3>;  // Text, label and id.
using Json = nlohmann::ordered_json;

void ExpectRows(const std::string& bytes, const char* name, const RowFormat& format,
                const std::vector<Cells>& rows) {
  ASSERT_OK_AND_ASSIGN(const FileRows read, ParseRowFile(bytes, name, format));
  std::vector<Cells> cells;
  cells.reserve(read.rows.size());
  for (const FileRow& row : read.rows) cells.push_back({row.text, row.label, row.id});
  EXPECT_EQ(cells, rows);
  EXPECT_EQ(read.summary.rows, rows.size());
}

// With only characters that Windows-1252 shares with Latin-1.
std::vector<Cells> AnyCells(Dice& dice) {
  std::vector<Cells> rows(dice.Between(1, 70));
  for (int id = 0; Cells& row : rows) {
    const auto noise = [&] {
      return dice.Text(4, {"wake", "é", " ", ",", ";", "\t", "|", "\n", "\"", "8", "{", "\\"});
    };
    row[0] = absl::StrCat(noise(), "x", id, "x");
    row[0] += noise();
    row[1] = dice.OneOf({"alarm", "café", "a, b", "say \"hi\"", "3", "7"});
    row[2] = absl::StrCat(++id);
  }
  return rows;
}

std::string AsAnyTable(const std::vector<Cells>& rows, Dice& dice) {
  const char* delimiter = dice.OneOf({",", ";", "\t", "|"});
  const bool quote_all = dice.OneIn(3);
  const int shift = dice.Between(0, 2);
  const std::string padding = dice.Text(2, {delimiter});
  const auto line = [&](Cells cells) {
    for (std::string& cell : cells) {
      const bool plain = cell.find_first_of(absl::StrCat(delimiter, "\"\n")) == cell.npos &&
                         absl::StripAsciiWhitespace(cell) == cell;
      if (quote_all || !plain) cell = '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
    }
    std::ranges::rotate(cells, cells.begin() + shift);
    return absl::StrCat(absl::StrJoin(cells, delimiter), padding, "\n");
  };
  std::string table = dice.OneIn(4) ? absl::StrCat("sep=", delimiter, "\n") : "";
  table += dice.Text(2, {"Tickets of May\n", "\n", "Exported by support, 3 May\n"});
  table += line({dice.OneOf({"text", "Utterance", "SENTENCE"}),
                 dice.OneOf({"Label", "intent", "category"}), dice.OneOf({"id", "ID"})});
  for (Cells row : rows) {
    if (dice.OneIn(9)) table += padding + "\n";
    if (row[1] == "3") row[1] = dice.OneOf({"3", "3.0", " 3 ", "3,0"});
    table += line(row);
  }
  if (dice.OneIn(2)) table.pop_back();
  return table;
}

std::string InAnyEncoding(std::string text, RowFormat& format, Dice& dice) {
  absl::StrReplaceAll({{"\n", dice.OneOf({"\n", "\r\n", "\r"})}}, &text);
  enum { kPlain, kMarked, kWindows, kLittle, kBig };
  const int form = dice.Between(kPlain, kBig);
  std::string bytes = std::array{"", "\ufeff", "", "\xff\xfe", "\xfe\xff"}[form];
  if (form < kWindows) return bytes + text;
  if (form == kWindows) format.encoding = "windows-1252";
  for (const char letter : absl::StrReplaceAll(text, {{"é", "\xe9"}})) {
    if (form == kBig) bytes += '\0';
    bytes += letter;
    if (form == kLittle) bytes += '\0';
  }
  return bytes;
}

// Saves `text` in any encoding, under any name, and reads it.
void ExpectRowsHoweverSaved(const std::string& text, const std::vector<Cells>& rows, Dice& dice) {
  SCOPED_TRACE(text);
  RowFormat format{.labels =
                       dice.OneOf({RowFormat::Labels::kRequired, RowFormat::Labels::kOptional})};
  std::string bytes = InAnyEncoding(text, format, dice);
  if (dice.OneIn(4)) bytes = Gzipped(bytes);
  ExpectRows(bytes, dice.OneOf({"a.csv", "a.tsv", "a.json", "a.txt", "-"}), format, rows);
}

TEST(RoundTrip, ATableReadsTheSameInAnyDialectAndEncoding) {
  ForEachSeed(1000, [](Dice& dice) {
    const std::vector<Cells> rows = AnyCells(dice);
    ExpectRowsHoweverSaved(AsAnyTable(rows, dice), rows, dice);
  });
}

Json AsAnyToolsObject(const Cells& row, int tool) {
  const auto& [text, label, id] = row;
  const Json list = Json::array({label});
  const Json result = {{"from_name", "team"}, {"value", {{"choices", list}}}};
  return std::array<Json, 6>{
      Json{{"id", id}, {"text", text}, {"label", label}, {"meta", {{"label", "]}"}}}},
      Json{{"id", id}, {"data", text}, {"label", list}},
      Json{{"id", id}, {"text", text}, {"accept", list}, {"answer", "accept"}},
      Json{{"id", id}, {"text", text}, {"cats", {{"other", 0.0}, {label, 1.0}}}},
      Json{{"id", id}, {"text", text}, {"label", 7}, {"label_text", label}},
      Json{{"id", id},
           {"data", {{"text", text}}},
           {"annotations", Json::array({{{"result", Json::array({result})}}})}}}[tool];
}

TEST(RoundTrip, JsonReadsTheSameFromAnyToolAndInAnyLayout) {
  ForEachSeed(300, [](Dice& dice) {
    const std::vector<Cells> rows = AnyCells(dice);
    const int tool = dice.Between(0, 5);
    const bool ascii = dice.OneIn(2);
    Json all = Json::array();
    std::string lines;
    for (const Cells& row : rows) {
      all.push_back(AsAnyToolsObject(row, tool));
      lines += all.back().dump(-1, ' ', ascii) + "\n";
    }
    if (dice.OneIn(2)) all = Json{{"version", 2}, {"set", {{"items", all}}}};
    ExpectRowsHoweverSaved(dice.OneIn(3) ? lines : all.dump(dice.Between(-1, 2), ' ', ascii), rows,
                           dice);
  });
}

TEST(RoundTrip, FastTextAndRasaGiveTheirLines) {
  ForEachSeed(300, [](Dice& dice) {
    std::vector<Cells> rows(dice.Between(1, 20));
    std::string fasttext;
    std::string rasa = "version: \"3.1\"\nnlu:\n";
    for (int i = 0; auto& [text, label, id] : rows) {
      const std::string start =
          absl::StrCat("x", ++i, dice.Text(6, {"é", " ", ", ", "; ", ": ", " #", "\"", "'", "-"}));
      text = start + " Oslo";
      label = dice.OneOf({"alarm", "café", "faq/hours", "no"});
      absl::StrAppend(&fasttext, dice.OneIn(2) ? absl::StrCat("__label__", label, " ", text, "\n")
                                               : absl::StrCat(text, "\t__label__", label, "\n"));
      absl::StrAppend(&rasa, "- intent: ", label, "\n  examples: |\n    - ", start,
                      dice.OneOf({" Oslo", " [Oslo](city)", R"( [Oslo]{"entity": "city"})"}), "\n");
    }
    ExpectRowsHoweverSaved(fasttext, rows, dice);
    ExpectRowsHoweverSaved(rasa, rows, dice);
  });
}

TEST(RoundTrip, WhatIsExportedReadsBackExactly) {
  ForEachSeed(500, [](Dice& dice) {
    const auto noise = [&](int most) {
      return dice.Text(most,
                       {"a", "é",  " ", ",", ";", "\t", "\n", "\r", "\"",   "'",     "=",   "-",
                        "1", "\\", "{", "}", "[", "]",  ":",  "|",  "text", "label", "sep="});
    };
    std::vector<Cells> rows(5);
    v1::Rows message;
    for (int i = 0; auto& [text, label, id] : rows) {
      v1::Row& row = *message.add_rows();
      row.set_id(id = noise(2) + "i");
      text = absl::StrCat(noise(4), "x", ++i);
      row.set_text(text += noise(4));
      row.set_label(label = dice.OneOf({"", "=a", "b, c", "7"}));
    }
    for (const char* name : {"out.csv", "out.tsv", "out.jsonl"}) {
      ExpectRows(FormatRowFile(message, name), name, {.labels = RowFormat::Labels::kOptional},
                 rows);
    }
  });
}

TEST(RoundTrip, StrayQuotesLoseNoRow) {
  ForEachSeed(1000, [](Dice& dice) {
    const char* delimiter = dice.OneOf({",", ";", "\t"});
    const int count = dice.Between(2, 8);
    std::string rows;
    for (int i = 0; i < count; ++i) {
      absl::StrAppend(&rows, i, delimiter, "wake me ", i, delimiter, "label", i % 3, "\n");
    }
    for (int quotes = dice.Between(1, 2); quotes > 0; --quotes) {
      const size_t at = rows.find_first_of(",;\t\n", dice.Bits() % (rows.size() - 1));
      rows.insert(at + dice.Between(0, 1), "\"");
    }
    const std::string table = absl::StrCat("id", delimiter, "text", delimiter, "label\n", rows);
    const absl::StatusOr<FileRows> read = ParseRowFile(table, "a", {});
    if (read.ok() && std::ssize(read->rows) == count) return;
    EXPECT_THAT(read.ok() ? absl::StrJoin(read->warnings, "") : read.status().ToString(),
                testing::HasSubstr("line"))
        << table;
  });
}

TEST(RoundTrip, TheCommonestLabelWinsInAnyOrder) {
  ForEachSeed(300, [](Dice& dice) {
    std::string table = "text,label\n";
    std::map<std::string, int> votes;
    for (int left = dice.Between(1, 9); left > 0; --left) {
      const char* label = dice.OneOf({"a", "b", "c"});
      ++votes[label];
      absl::StrAppend(&table, "hi,", label, "\n");
    }
    const int most = std::max({votes["a"], votes["b"], votes["c"]});
    std::erase_if(votes, [&](const auto& vote) { return vote.second < most; });
    ASSERT_OK_AND_ASSIGN(const FileRows read, ParseRowFile(table, "a", {}));
    std::map<std::string, int> kept;
    for (const FileRow& row : read.rows) ++kept[row.label];
    EXPECT_EQ(kept, votes) << table;
    EXPECT_EQ(absl::StrJoin(read.warnings, "").find(" tie") != std::string::npos, votes.size() > 1);
  });
}

}  // namespace
}  // namespace noflip
