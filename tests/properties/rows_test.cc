// What holds for any rows: in a file, and when they are merged.

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/data/row_file.h"
#include "core/jobs/splits.h"
#include "core/text/text.h"
#include "tests/support/gzip.h"
#include "tests/support/seeds.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using Cells = std::array<std::string, 3>;  // Text, label and id.

template <typename SomeRows>
std::vector<Cells> CellsOf(const SomeRows& rows) {
  std::vector<Cells> cells;
  cells.reserve(rows.size());
  for (const v1::Row& row : rows) cells.push_back({row.text(), row.label(), row.id()});
  return cells;
}

// With only characters that Windows-1252 shares with Latin-1.
std::vector<Cells> AnyCells(Dice& dice) {
  std::vector<Cells> rows(dice.Between(1, 70));
  for (int id = 0; Cells& row : rows) {
    const auto noise = [&] {
      return dice.Text(4, {"wake", "é", " ", ",", ";", "\t", "|", "\n", "\"", "3", "{", "\\"});
    };
    row[0] = noise() + "x";
    row[0] += noise();
    row[1] = dice.OneOf({"alarm", "café", "a, b", "say \"hi\"", "3", "-1"});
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

std::string InAnyEncoding(std::string text, Dice& dice) {
  absl::StrReplaceAll({{"\n", dice.OneOf({"\n", "\r\n", "\r"})}}, &text);
  enum { kPlain, kMarked, kWindows, kLittle, kBig };
  const int form = dice.Between(kPlain, kBig);
  std::string bytes = std::array{"", "\ufeff", "", "\xff\xfe", "\xfe\xff"}[form];
  if (form < kWindows) return bytes + text;
  for (const char32_t letter : DecodeUtf8(text)) {
    if (form == kBig) bytes += '\0';
    bytes += static_cast<char>(letter);
    if (form == kLittle) bytes += '\0';
  }
  return bytes;
}

TEST(RowProperties, ATableReadsTheSameInAnyDialectAndEncoding) {
  ForEachSeed(1000, [](Dice& dice) {
    const std::vector<Cells> rows = AnyCells(dice);
    const std::string table = AsAnyTable(rows, dice);
    SCOPED_TRACE(table);
    std::string bytes = InAnyEncoding(table, dice);
    if (dice.OneIn(4)) bytes = Gzipped(bytes);
    const char* name = dice.OneOf({"a.csv", "a.tsv", "a.json", "a.txt", "-"});
    const auto labels = dice.OneOf({RowFormat::Labels::kRequired, RowFormat::Labels::kOptional});
    Warnings warnings;
    ASSERT_OK_AND_ASSIGN(const v1::Rows read,
                         ParseRowFile(bytes, name, {.labels = labels}, warnings));
    EXPECT_EQ(CellsOf(read.rows()), rows);
  });
}

TEST(RowProperties, StrayQuotesLoseNoRowInSilence) {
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
    Warnings warnings;
    const absl::StatusOr<v1::Rows> read = ParseRowFile(table, "a", {}, warnings);
    if (read.ok() && read->rows_size() == count) return;
    const std::string said = absl::StrCat(read.status().message(), absl::StrJoin(warnings, ""));
    EXPECT_THAT(said, testing::HasSubstr("line")) << table;
  });
}

// Few texts, so that they meet often.
Rows AnyRows(Dice& dice, int most) {
  Rows rows(dice.Between(0, most));
  for (v1::Row& row : rows) {
    row.set_text(absl::StrCat("t", dice.Between(0, 40)));
    row.set_label(dice.OneOf({"a", "b", "c"}));
  }
  return rows;
}

RowsToMerge AnyMerge(Dice& dice) {
  return {.had = MergeRows({.given = {AnyRows(dice, 20), AnyRows(dice, 5)}}).splits,
          .given = {AnyRows(dice, 20), dice.OneIn(2) ? AnyRows(dice, 10) : Rows()},
          .replace = dice.OneIn(3),
          .pinned = TextSet(AnyRows(dice, 3)),
          .trained = TextSet(AnyRows(dice, 5)),
          .hold_out = !dice.OneIn(3)};
}

TEST(RowProperties, MergingKeepsDevUnseenAndLosesNoTrainRow) {
  ForEachSeed(1000, [](Dice& dice) {
    const RowsToMerge rows = AnyMerge(dice);
    const MergedRows merged = MergeRows(rows);
    std::map<std::string, std::string> labels;
    for (const Rows* side : {&merged.splits.train, &merged.splits.dev}) {
      for (const v1::Row& row : *side) EXPECT_TRUE(labels.emplace(row.text(), row.label()).second);
    }
    const Texts learnt = TextSet(rows.had.train);
    for (const v1::Row& row : merged.splits.dev) {
      const std::string& text = row.text();
      EXPECT_FALSE(learnt.contains(text) || rows.trained.contains(text)) << text;
      EXPECT_FALSE(rows.pinned.contains(text)) << text;
    }
    std::map<std::string, std::string> newest;
    for (const v1::Row& row : rows.replace ? Rows() : rows.had.train) newest[row.text()] = "";
    for (const v1::Row& row : rows.given.train) newest[row.text()] = row.label();
    for (const auto& [text, label] : newest) {
      ASSERT_TRUE(labels.contains(text)) << text;
      EXPECT_TRUE(label.empty() || labels.at(text) == label) << text;
    }
    Texts dev = TextSet(rows.given.dev);
    if (!rows.replace) dev.merge(TextSet(rows.had.dev));
    if (!std::ranges::includes(TextSet(merged.splits.dev), dev)) {
      EXPECT_THAT(merged.warnings, testing::Contains(testing::HasSubstr("left dev")));
    }
  });
}

TEST(RowProperties, GivingTheSameRowsAgainChangesNothing) {
  ForEachSeed(500, [](Dice& dice) {
    RowsToMerge rows = AnyMerge(dice);
    rows.replace = false;
    rows.had = MergeRows(rows).splits;
    const MergedRows again = MergeRows(rows);
    EXPECT_EQ(CellsOf(again.splits.train), CellsOf(rows.had.train));
    EXPECT_EQ(CellsOf(again.splits.dev), CellsOf(rows.had.dev));
    EXPECT_EQ(again.added + again.relabelled, 0);
  });
}

}  // namespace
}  // namespace noflip
