#include "core/data/row_file.h"

#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "core/data/row_export.h"
#include "tests/data/row_file_fixture.h"
#include "tests/support/gzip.h"
#include "tests/support/scratch.h"

namespace noflip {
namespace {

constexpr std::string_view kClean =
    "text,label\nwake me at seven,alarm\n\"café, then \"\"home\"\"\",route\nset an alarm,alarm\n";

Lines CleanRows() {
  return {"wake me at seven|alarm", "café, then \"home\"|route", "set an alarm|alarm"};
}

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
      Changed("text,label\n", ""),
      Changed("\"\"home\"\"", "\\\"home\\\""),
      "alarm;wake me at seven\nroute;café, then \"home\"\nalarm;set an alarm",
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
      EXPECT_EQ(Show(form, name), CleanRows()) << form;
      EXPECT_THAT(warnings_, IsEmpty()) << form;
    }
  }
}

TEST_F(RowFileTest, WhatIsSkippedIsSaid) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {absl::StrCat("Tickets, May\nexported\n\n", kClean),
       "skipped 2 title rows, on lines 1 and 2"},
      {Changed("set an", "text,label\nset an"), "skipped 1 repeated header"},
      {Changed("set an", "\ufeffsep=,\n\"Text\",LABEL\nset an"), "skipped 1 repeated header"},
      {absl::StrCat("```csv\n", kClean, "```\n"), "skipped 1 title row, on line 1"},
      {Changed("an alarm,alarm", "an alarm,ａｌａｒｍ"), R"((line 4) as "alarm")"},
      {Changed("set an", " ,route\nset an"), "skipped 1 empty text, on line 4"},
      {Changed("an alarm,alarm", "an alarm,A larm"), R"("A larm" (line 4) as "alarm")"}};
  for (const auto& [form, warning] : forms) {
    EXPECT_EQ(Show(form), CleanRows()) << form;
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
      {"text,label\na,x\nlabel,text\nx,b\n", R"(line 3: "label" and "text" looks like another)"},
      {"text,label\ra,x\rb,\r", "line 3: \"b\" has no label"},
      {"text,label\na,x\nb,\u2003\n", "line 3: \"b\" has no label"},
      {R"({"text": "a", "label": 1, "text": "b", "label": 2})",
       R"(line 1: the key "text" comes twice)"},
      {"BZh91AY&SY....", "pack it with gzip"},
      {"Anfrage;Abteilung\nwo ist es;a\nwie geht das;a\n", "may be a header or a row"},
      {"1,wake me,alarm\n2,wake us,alarm\n", "`text_column` and `label_column`"},
      {"wake me\nwake us\n", "only one column"},
      {"text,label\n", "has no rows"},
      {"", "has no rows"},
      {"text,label\n,x\n ,y\n", "line 2: no row from here on has a text"},
      {"text,label\né,a\n\xe9,b\n", "line 3: not valid UTF-8; save the file as UTF-8, or name"},
      {"text,label\na,x\nutterance,intent\nb,x\n", "line 3: \"utterance\" and \"intent\" looks"},
      {"Was der Kunde schrieb;Team\nwo ist es;a\nwie geht das;a\n",
       "for a header give `text_column` 'Was der Kunde schrieb' and `label_column` Team, and for a "
       "row give 1 and 2"},
      {"0,1\nwake me,1\nplay it,0\nwake us,1\n", "may be a header or a row"},
      {"wake me,alarm\nreview,topic\nwake us,alarm\n", "line 1: \"wake me\" and \"alarm\" looks"},
      {"text,label\na,1\nb,1\nTotal,2\n", "line 4: looks like a total"},
      {"text,label,note\na,x,\nyes,please,x,\n", "line 3: one cell more"},
      {"## intent:greet\n- hi\n", "rasa data convert"},
      {"{\"text\": \"a\", \"label\": 1}\n{\"text\": \"b\", \n", "line 2: not valid JSON"},
      {"[\n{\"text\": \"a\", \"label\": 1},\n", "the file is cut short"},
      {"\n{\"text\": \"a\", \"label\": [1, 0]}", "line 2: the list seems to hold a 0 or 1"},
      {"{\"text\": \"a\", \"label\": null}", "has no label"},
      {"{\"text\": " + std::string(100000, '['), "nest more than 64 deep"},
      {"```json\n{\"text\": \"a\", \"label\": 1}\n```", "line 1: not valid JSON at \"```json"},
      {"PAR1....PAR1", "Parquet"},
      {"PK\x03\x04....", "its zip data is damaged"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"}};
  for (const auto& [form, words] : forms) EXPECT_THAT(Read(form), Fails(kInvalid, words));
  EXPECT_THAT(ReadRowFile(ScratchFolder().path() / "none.csv", format_),
              Fails(absl::StatusCode::kNotFound, "none.csv: cannot open it"));
}

TEST_F(RowFileTest, ReadsUtf16InBothByteOrders) {
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char latin : Changed("é", "\xe9")) {
    little += {latin, '\0'};
    big += {'\0', latin};
  }
  EXPECT_EQ(Show(little), CleanRows());
  EXPECT_EQ(Show(big), CleanRows());
}

TEST_F(RowFileTest, AnotherEncodingIsReadOnlyWhereItIsNamed) {
  const std::string cyrillic = "text,label\nhi,x\n\xe4\xe0,x\n";
  EXPECT_THAT(Read(cyrillic), Fails(kInvalid, "line 3: not valid UTF-8"));
  EXPECT_THAT(Read(cyrillic), Fails(kInvalid, "`encoding`"));
  format_.encoding = "windows-1251";
  EXPECT_THAT(Show(cyrillic), ElementsAre("hi|x", "да|x"));
  EXPECT_EQ(Show(absl::StrCat("\ufeff", kClean)), CleanRows());
  EXPECT_THAT(Read(kClean),
              Fails(kInvalid, "is UTF-8, which the encoding windows-1251 would garble"));
  format_.encoding = "shift_jis";
  EXPECT_THAT(Show("text,label\n\x94\x4c,x\n"), ElementsAre("猫|x"));
  EXPECT_THAT(Read("text,label\na,x\n\x94"), Fails(kInvalid, "line 3: not valid shift_jis"));
  format_.encoding = "utf-8";
  EXPECT_EQ(Show(kClean), CleanRows());
  format_.encoding = "klingon";
  EXPECT_THAT(Read(kClean), Fails(kInvalid, R"(there is no encoding "klingon")"));
}

TEST_F(RowFileTest, NothingThatIsJoinedToGzipOrCutFromItIsLost) {
  const std::string gzip = Gzipped("text,label\nwake me,alarm\n");
  EXPECT_THAT(Show(gzip + gzip + std::string(9, '\0')),
              ElementsAre("wake me|alarm", "wake me|alarm"));
  EXPECT_THAT(Read(gzip + "hi,x\n"), Fails(kInvalid, "5 bytes after its gzip data"));
  EXPECT_THAT(Read(gzip.substr(0, 30)), Fails(absl::StatusCode::kDataLoss, "cut short"));
}

TEST_F(RowFileTest, ALimitIsReachedAndNotPassed) {
  constexpr auto kTooLarge = absl::StatusCode::kResourceExhausted;
  format_.labels = Labels::kOptional;
  for (const char* three :
       {"Title\ntext,label\n\"a\nb\",x\n\nc,x\nd,x\n", "a\n\nb\nc\n", R"(["a", "b", "c"])",
        "__label__x a\n__label__x b\n__label__x c\n", R"({"text": ["a", "b", "c"]})"}) {
    format_.max_rows = 3;
    EXPECT_THAT(Show(three, "rows"), testing::SizeIs(3)) << three;
    format_.max_rows = 2;
    EXPECT_THAT(Read(three, "rows"), Fails(kTooLarge, "has more than 2 rows; split it")) << three;
  }
  format_ = {.max_bytes = kClean.size()};
  EXPECT_EQ(Show(Gzipped(std::string(kClean))), CleanRows());
  EXPECT_THAT(Read(Gzipped(absl::StrCat(kClean, "\n"))), Fails(kTooLarge, "split it"));
}

TEST_F(RowFileTest, NumberedColumnsMakeTheFirstLineARow) {
  format_ = {.text_column = "1", .label_column = "2"};
  EXPECT_THAT(Show("Anfrage;Team\na;x\nb;x\n"), ElementsAre("Anfrage|Team", "a|x", "b|x"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(R"(line 1: "Anfrage" and "Team" was read as a)")));
  EXPECT_THAT(Show("a;x\nb;x\n"), ElementsAre("a|x", "b|x"));
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(RowFileTest, StrayQuotesSwallowNoRowsWhetherOrNotLabelsAreRead) {
  for (const Labels labels : {Labels::kRequired, Labels::kIgnored}) {
    format_.labels = labels;
    EXPECT_THAT(Read("text,label,note\na,x,\"see\nb,y,12\"\nc,y,\n"),
                Fails(kInvalid, "line 2: a quote opens here"));
    EXPECT_THAT(Read("text,label\n\"so, so,x\nb 12\",y\nc,x\n"),
                Fails(kInvalid, "line 2: a quote opens here"));
    EXPECT_THAT(Show("id\ttext\tlabel\tby\n1\t\"a\tx\tme\n2\t12\"\tx\tme\n"), testing::SizeIs(2));
    EXPECT_THAT(Show("label,text\n3,\"It cost\n3,000 euros, sadly\"\n"), testing::SizeIs(1));
    EXPECT_THAT(Show("text,label\n\"Hi,\nit broke, again\nthanks\",x\n"), testing::SizeIs(1));
    EXPECT_THAT(warnings_, IsEmpty());
  }
}

TEST_F(RowFileTest, WithoutLabelsATableIsNeverTakenForProseInSilence) {
  format_.labels = Labels::kOptional;
  EXPECT_THAT(Show("text,label\na,\nb,\nc,x\nd,\n", "piped"), ElementsAre("a|", "b|", "c|x", "d|"));
  EXPECT_THAT(Read("wake me;x\nwake us;x\n", "piped"), Fails(kInvalid, "a table with no header"));
  EXPECT_THAT(Read("wake me, x\nwake us, x\nget up, x\n", "piped"),
              Fails(kInvalid, "a table with no header"));
  EXPECT_THAT(Show("message,hello\nhi there,hello\nwake me,x\n"),
              ElementsAre("message|hello", "hi there|hello", "wake me|x"));
  EXPECT_THAT(Read("message,sms\nwake me,x\nwake us,x\n"), Fails(kInvalid, "a header or a row"));
}

TEST_F(RowFileTest, AWholeNumberIsOneLabelHoweverItIsSpelled) {
  EXPECT_THAT(Show(R"([{"text": "a", "label": 3}, {"text": "b", "label": "3"},
                       {"text": "c", "label": 3.0}, {"text": 4, "label": "3.10"}])"),
              ElementsAre("a|3", "b|3", "c|3", "4|3.10"));
  EXPECT_THAT(Show("text;label\na;7.0\nb;7,0\nc;1.000\n"), ElementsAre("a|7", "b|7", "c|1.000"));
  EXPECT_THAT(Show("text,label\na,1.20E+01\nb,12.000000\n"), ElementsAre("a|12", "b|12"));
}

TEST_F(RowFileTest, ColumnsGoByTheGivenNameOrNumber) {
  format_ = {.text_column = "subject line", .label_column = "team"};
  ASSERT_OK_AND_ASSIGN(const FileRows file, Read("ID,text,Subject_Line,Team\n7,no,yes,a\n"));
  EXPECT_EQ(absl::StrCat(file.rows[0].id, file.rows[0].text, file.rows[0].label), "7yesa");
  EXPECT_EQ(file.summary.text_column, "Subject_Line");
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
  EXPECT_THAT(Show("text\tlabel\n\"open\tx\nlost\tx\n5 feet 2\"\tx\n"),
              ElementsAre("\"open|x", "lost|x", "5 feet 2\"|x"));
  EXPECT_THAT(Show("text\tlabel\n\"a \\\"b\\\" c\\\\\"\tx\n"), ElementsAre("a \"b\" c\\|x"));
  EXPECT_THAT(Show("text,label\n\"in C:\\\",x\n"), ElementsAre("in C:\\|x"));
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

}  // namespace
}  // namespace noflip
