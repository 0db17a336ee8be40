#include "core/data/row_file.h"

#include <gmock/gmock.h>

#include <array>
#include <fstream>
#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "core/data/decode.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Labels = RowFormat::Labels;
using Lines = std::vector<std::string>;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr std::string_view kClean =
    "text,label\nwake me at seven,alarm\n\"café, then \"\"home\"\"\",route\nset an alarm,alarm\n";
// "text,label\nwake me,alarm\n"
constexpr std::string_view kGzipHex =
    "1f8b08000000000000032b49ad28d1c9494c4acde12a4fcc4e55c84dd549cc492ccae50200a9d36b9119000000";

class RowFileTest : public ::testing::Test {
 protected:
  std::string Save(std::string_view content, std::string_view name = "rows.csv") {
    std::string path = folder_.path() / name;
    std::filesystem::remove(path);  // Quicker than truncating, which waits for the disk.
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }

  absl::StatusOr<v1::Rows> Read(std::string_view content, std::string_view name = "rows.csv") {
    warnings_.clear();
    return ReadRowFile(Save(content, name), format_, warnings_);
  }

  // Each row as "text|label", or the error.
  Lines Show(std::string_view content, std::string_view name = "rows.csv") {
    const absl::StatusOr<v1::Rows> rows = Read(content, name);
    if (!rows.ok()) return {rows.status().ToString()};
    Lines lines;
    for (const v1::Row& row : rows->rows()) lines.push_back(row.text() + "|" + row.label());
    return lines;
  }

  const Lines clean_ = {"wake me at seven|alarm", "café, then \"home\"|route",
                        "set an alarm|alarm"};
  ScratchFolder folder_;
  RowFormat format_;
  Warnings warnings_;
};

std::string Changed(std::string_view from, std::string_view to) {
  return absl::StrReplaceAll(kClean, {{from, to}});
}

TEST_F(RowFileTest, FormsThatLeaveNoDoubtReadAsTheCleanFileWithoutWarnings) {
  const Lines forms = {
      std::string(kClean),
      Changed("\n", "\r\n"),
      Changed("\n", "\r"),
      Changed("\n", "\r") + "\n",
      Changed("\n", "\r\r\n"),
      Changed("set an", "\ufeffset an"),
      Changed("\n", "\n\n,\n"),
      Changed("\n", ",,\n"),
      Changed(",alarm", " , alarm\u00a0"),
      absl::StrCat("\ufeff", kClean),
      absl::StrCat("sep=,\r\n", kClean),
      Changed("text,label", " TEXT ,Label"),
      Changed("text,label", "Utterance,Intent"),
      Changed("text,label", "sentence,category"),
      "label;text\nalarm;wake me at seven\nroute;café, then \"home\"\nalarm;set an alarm",
      "text\tlabel\nwake me at seven\talarm\ncafé, then \"home\"\troute\nset an alarm\talarm\n",
      "sep=^\ntext^label\nwake me at seven^alarm\ncafé, then \"home\"^route\nset an alarm^alarm\n",
      R"({"text": "wake me at seven", "label": "alarm", "extra": {"a": ["}"]}}

         {"Intent": "route", "Utterance": "caf\u00e9, then \"home\""}
         {"text": "set an alarm", "label": "alarm"})",
      R"([{"text": "wake me at seven",
           "label": "alarm"}, {"text": "café, then \"home\"", "label": "route"},
          {"text": "set an alarm", "label": "alarm"}])"};
  for (const std::string& form : forms) {
    for (const std::string_view name : {"rows.csv", "rows.tsv", "rows.jsonl", "rows"}) {
      EXPECT_EQ(Show(form, name), clean_) << form;
      EXPECT_THAT(warnings_, IsEmpty()) << form;
    }
  }
}

TEST_F(RowFileTest, WhatIsSkippedOrGuessedIsSaid) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {absl::StrCat("Tickets, May\nexported\n\n", kClean), "skipped 2 title rows before line 4"},
      {Changed("text,label\n", ""), "has no header; read column 1 as the text"},
      {"alarm;wake me at seven\nroute;café, then \"home\"\nalarm;set an alarm", "read column 2"},
      {Changed("é", "\xe9"), "Windows-1252"},
      {Changed("set an", "text,label\nset an"), "skipped 1 repeated header"},
      {Changed("set an", "\ufeffsep=,\n\"Text\",LABEL\nset an"), "skipped 1 repeated header"},
      {absl::StrCat("```csv\n", kClean, "```\n"), "skipped 1 title row before line 2"},
      {Changed("an alarm,alarm", "an alarm,ａｌａｒｍ"), R"((line 4) as "alarm")"},
      {Changed("set an", " ,route\nset an"), "skipped 1 row with no text, on line 4"},
      {Changed("an alarm,alarm", "an alarm,A larm"), R"("A larm" (line 4) as "alarm")"}};
  for (const auto& [form, warning] : forms) {
    EXPECT_EQ(Show(form), clean_) << form;
    EXPECT_THAT(warnings_, ElementsAre(HasSubstr(warning)));
  }
}

TEST_F(RowFileTest, DoubtIsRefusedWithTheLineAndTheWayOut) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {"utterance,team,queue\na,b,c\n",
       R"(rows.csv: line 1: no label column among "utterance", "team" and "queue"; name one with)"},
      {"text,intent,category\na,b,c\n", R"(both "intent" and "category" could be the label)"},
      {"text,label\n\"a\nb\",x\nyes, please,y\n", "line 4: 3 cells"},
      {"text,label\na,x\n\"cut, sho", "line 3: a cell starts with a quote"},
      {"text,label\na,x\nb,\nc\n", R"(line 3: "b" has no label (2 such rows))"},
      {"text,label\na,x\nlabel,text\nx,b\n", "line 3: a header with the columns of line 1 in"},
      {"text,label\ra,x\rb,\r", "line 3: \"b\" has no label"},
      {"text,label\na,x\nb,\u2003\n", "line 3: \"b\" has no label"},
      {R"({"text": "a", "label": 1, "text": "b", "label": 2})", "line 1: a key comes twice"},
      {"BZh91AY&SY....", "pack it with gzip"},
      {"Anfrage;Abteilung\nwo ist es;a\nwie geht das;a\n", "may be a header or a row"},
      {"1,wake me,alarm\n2,wake us,alarm\n", "--text-column and --label-column"},
      {"wake me\nwake us\n", "only one column"},
      {"text,label\n", "has no rows"},
      {"", "has no rows"},
      {"text,label\n,x\n ,y\n", "line 2: no row from here on has a text"},
      {"text,label\né,a\n\xe9,b\n", "line 3: not UTF-8, although other lines are"},
      {"{\"text\": \"a\", \"label\": 1}\n{\"text\": \"b\", \n", "line 2: not valid JSON"},
      {"[\n{\"text\": \"a\", \"label\": 1},\n", "the file is cut short"},
      {"\n{\"text\": \"a\", \"label\": [1, 2]}", R"(line 2: "label" is an array)"},
      {"{\"text\": \"a\", \"label\": null}", "has no label"},
      {"{\"text\": " + std::string(100000, '['), "nest more than 64 deep"},
      {"```json\n{\"text\": \"a\", \"label\": 1}\n```", "line 1: not valid JSON at \"```json"},
      {"PAR1....PAR1", "Parquet"},
      {"PK\x03\x04....", "CSV UTF-8"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"}};
  for (const auto& [form, words] : forms) EXPECT_THAT(Read(form), Fails(kInvalid, words));
  EXPECT_THAT(ReadRowFile(folder_.path() / "none.csv", format_, warnings_),
              Fails(absl::StatusCode::kNotFound, "none.csv: cannot open it"));
}

TEST_F(RowFileTest, ReadsUtf16InBothByteOrders) {
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char latin : Changed("é", "\xe9")) {
    little += {latin, '\0'};
    big += {'\0', latin};
  }
  EXPECT_EQ(Show(little), clean_);
  EXPECT_EQ(Show(big), clean_);
}

TEST_F(RowFileTest, ReadsGzipUpToALimitAndRefusesItCutShort) {
  std::string gzip;
  ASSERT_TRUE(absl::HexStringToBytes(kGzipHex, &gzip));
  EXPECT_THAT(Show(gzip), ElementsAre("wake me|alarm"));
  EXPECT_THAT(DecodeText(gzip + gzip, warnings_, 10),
              Fails(absl::StatusCode::kResourceExhausted, "split it"));
  EXPECT_THAT(Read(gzip.substr(0, 30)), Fails(absl::StatusCode::kDataLoss, "cut short"));
}

TEST_F(RowFileTest, NothingThatIsJoinedToGzipIsLost) {
  std::string gzip;
  ASSERT_TRUE(absl::HexStringToBytes(kGzipHex, &gzip));
  EXPECT_THAT(Show(gzip + gzip + std::string(9, '\0')),
              ElementsAre("wake me|alarm", "wake me|alarm"));
  EXPECT_THAT(Read(gzip + "hi,x\n"), Fails(kInvalid, "5 bytes after its gzip data"));
}

TEST_F(RowFileTest, WhatMayBeAHeaderIsReadWithAWarning) {
  EXPECT_THAT(Show("text,label\na,x\nutterance,intent\nb,x\n"),
              ElementsAre("a|x", "utterance|intent", "b|x"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(R"(line 3: "utterance" and "intent" may be a)")));
  format_ = {.text_column = "1", .label_column = "2"};
  EXPECT_THAT(Show("Anfrage;Team\na;x\nb;x\n"), ElementsAre("Anfrage|Team", "a|x", "b|x"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(R"(line 1: "Anfrage" and "Team" may be a)")));
  EXPECT_THAT(Show("a;x\nb;x\n"), ElementsAre("a|x", "b|x"));
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(RowFileTest, StrayQuotesInAnyColumnAreWarnedOfWhetherOrNotLabelsAreRead) {
  for (const Labels labels : {Labels::kRequired, Labels::kIgnored}) {
    format_.labels = labels;
    for (const char* form : {"text,label,note\na,x,\"see\nb,y,12\"\nc,z,\n",
                             "id\ttext\tlabel\tby\n1\t\"a\tx\tme\n2\t12\"\ty\tme\n"}) {
      EXPECT_OK(Read(form));
      EXPECT_THAT(warnings_, ElementsAre(HasSubstr("line 2: a quoted text runs over"))) << form;
    }
    EXPECT_OK(Read("text,label\n\"Hi,\nit broke, again\nthanks\",x\n"));
    EXPECT_THAT(warnings_, IsEmpty());
  }
}

TEST_F(RowFileTest, WithoutLabelsATableIsNeverTakenForProseInSilence) {
  format_.labels = Labels::kOptional;
  EXPECT_THAT(Show("text,label\na,\nb,\nc,x\nd,\n", "piped"), ElementsAre("a|", "b|", "c|x", "d|"));
  EXPECT_THAT(Show("wake me;x\nwake us;x\n", "piped"), ElementsAre("wake me;x|", "wake us;x|"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(R"(line 1: "wake me;x" may be a row of a table)")));
}

TEST_F(RowFileTest, AWholeNumberIsOneLabelHoweverItIsSpelled) {
  EXPECT_THAT(Show(R"([{"text": "a", "label": 3}, {"text": "b", "label": "3"},
                       {"text": "c", "label": 3.0}, {"text": 4, "label": "3.10"}])"),
              ElementsAre("a|3", "b|3", "c|3", "4|3.10"));
  EXPECT_THAT(Show("text;label\na;-1.0\nb;-1,0\nc;1.000\n"),
              ElementsAre("a|-1", "b|-1", "c|1.000"));
  EXPECT_THAT(Show("text,label\na,1.20E+01\nb,12.000000\nTotal,24\n"),
              ElementsAre("a|12", "b|12", "Total|24"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("line 4: looks like a total")));
}

TEST_F(RowFileTest, ColumnsGoByTheGivenNameOrNumber) {
  format_ = {.text_column = "subject line", .label_column = "team"};
  ASSERT_OK_AND_ASSIGN(const v1::Rows rows, Read("ID,text,Subject_Line,Team\n7,no,yes,a\n"));
  EXPECT_EQ(FormatRowFile(rows, "-"), "{\"id\":\"7\",\"text\":\"yes\",\"label\":\"a\"}\n");
  EXPECT_THAT(Read(kClean), Fails(kInvalid, R"(no text column "subject line" among "text")"));
  format_ = {.text_column = "3", .label_column = "1"};
  EXPECT_THAT(Show("a,1,one\nb,2,two\n"), ElementsAre("one|a", "two|b"));
}

TEST_F(RowFileTest, ALabelThatIsAlsoAColumnsNameMakesNoHeader) {
  EXPECT_THAT(Show("is it late,question\nhello there,greeting\nwho is it,question\n"),
              ElementsAre("is it late|question", "hello there|greeting", "who is it|question"));
}

TEST_F(RowFileTest, QuotesMayHoldLineBreaksAndNeedNotPairBetweenTabs) {
  EXPECT_THAT(Show("text,label\r\n\"a\r\nb\",x\r\n"), ElementsAre("a\nb|x"));
  EXPECT_THAT(Show("text,label\r\"a\nb\",x\rc,x\r"), ElementsAre("a\nb|x", "c|x"));
  EXPECT_THAT(Show("text\tlabel\n\"hi\" she said\tx\n\"open\ty\n"),
              ElementsAre("\"hi\" she said|x", "\"open|y"));
  EXPECT_OK(Read("text\tlabel\n\"open\tx\nlost\tx\n5 feet 2\"\tx\n"));
  EXPECT_THAT(warnings_, Contains(HasSubstr("line 2: a quoted text runs over lines")));
}

TEST_F(RowFileTest, WithoutLabelsProseIsATextALine) {
  format_.labels = Labels::kIgnored;
  EXPECT_THAT(Show("[urgent] yes, please \r\n\r\n\"no\", thanks\r\n", "texts.txt"),
              ElementsAre("[urgent] yes, please|", "\"no\", thanks|"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("skipped 1 empty line")));
  EXPECT_THAT(Show("message\nhello\n", "texts.txt"), ElementsAre("message|", "hello|"));
  EXPECT_THAT(Show("text\n\"a, b\"\nc\n"), ElementsAre("a, b|", "c|"));
  EXPECT_THAT(Show("id,text\n1,a\n2,\n3,c\n", "piped"), ElementsAre("a|", "|", "c|"));
  EXPECT_THAT(Show(R"(["a", "b"])"), ElementsAre("a|", "b|"));
}

TEST_F(RowFileTest, FormulasStayTextInASpreadsheet) {
  v1::Rows rows;
  v1::Row& row = *rows.add_rows();
  row.set_id("@a");
  row.set_text("=1+1");
  row.set_label("-1");
  EXPECT_EQ(FormatRowFile(rows, "out.csv"), "id,text,label\n\"'@a\",\"'=1+1\",-1\n");
}

// NOLINTBEGIN(bugprone-random-generator-seed): a failure must repeat.
std::string Noise(std::mt19937& random, size_t most) {
  constexpr auto kPieces = std::to_array<std::string_view>(
      {"a", "é",  " ", ",", ";", "\t", "\n", "\r", "\"",   "'",     "=",   "-",
       "1", "\\", "{", "}", "[", "]",  ":",  "|",  "text", "label", "sep="});
  std::string text;
  for (size_t i = random() % most; i > 0; --i) text += kPieces[random() % kPieces.size()];
  return text;
}

TEST_F(RowFileTest, WhatIsWrittenReadsBackExactly) {
  std::mt19937 random(1);
  format_.labels = Labels::kOptional;
  for (int round = 0; round < 200; ++round) {
    v1::Rows rows;
    for (int i = 0; i < 5; ++i) {
      v1::Row& row = *rows.add_rows();
      row.set_id(Noise(random, 3) + "i");
      row.set_text(Noise(random, 5) + "x" + Noise(random, 5));
      row.set_label(std::array{"", "=a", "b, c", "-1"}[random() % 4]);
    }
    for (const std::string_view name : {"out.csv", "out.tsv", "out.jsonl"}) {
      ASSERT_OK_AND_ASSIGN(const v1::Rows again, Read(FormatRowFile(rows, name), name));
      ASSERT_EQ(FormatRowFile(again, "-"), FormatRowFile(rows, "-")) << name;
    }
  }
}

// NOLINTEND(bugprone-random-generator-seed)

}  // namespace
}  // namespace noflip
