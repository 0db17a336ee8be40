// What annotation tools, data frames and databases export: their formats, and their labels.

#include "tests/data/row_file_fixture.h"

namespace noflip {
namespace {

using ::testing::Pair;

TEST_F(RowFileTest, EachToolsShapeGivesTheSameRows) {
  const Lines exports = {
      // doccano, now and before version 1.6.
      R"({"id": 1, "text": "wake me", "label": ["alarm"], "Comments": []}
         {"id": 2, "text": "hi, you", "label": ["greet"]} {"text": "wake us", "label": ["alarm"]})",
      "id,data,label\n1,wake me,alarm\n2,\"hi, you\",greet\n3,wake us,alarm\n",
      // Prodigy's choices, over a label that came with the task.
      R"({"text": "wake me", "label": "greet", "accept": ["alarm"], "answer": "accept"}
         {"text": "hi, you", "options": [{"id": "a"}], "accept": ["greet"], "answer": "accept"}
         {"text": "hm", "accept": ["alarm", "greet"], "answer": "reject"}
         {"text": "wake us", "accept": ["alarm"], "answer": "accept"})",
      // Label Studio's JSON-MIN.
      R"([{"text": "wake me", "choice": "alarm"}, {"text": "hi, you", "choice": "greet"},
          {"text": "wake us", "choice": {"choices": ["alarm"]}}])",
      // spaCy's categories, in objects and in pairs.
      R"({"text": "wake me", "cats": {"alarm": 1.0, "greet": 0.0}}
         {"text": "hi, you", "cats": {"alarm": false, "greet": true}}
         {"text": "wake us", "cats": {"alarm": 1}})",
      R"([["wake me", {"cats": {"alarm": 1}}], ["hi, you", {"cats": {"alarm": 0, "greet": 1}}],
          ["wake us", {"cats": {"alarm": 1}}]])",
      "[\"alarm\", \"wake me\"]\n[\"greet\", \"hi, you\"]\n[\"alarm\", \"wake us\"]\n",
      // Prodigy's numbered options, Watson Assistant's skill, and intents with their patterns.
      R"({"text": "wake me", "options": [{"id": 0, "text": "alarm"}], "accept": [0], "answer": "accept"}
         {"text": "hi, you", "options": [{"id": 0}, {"id": 1, "text": "greet"}], "accept": [1], "answer": "accept"}
         {"text": "wake us", "options": [{"id": 0, "text": "alarm"}], "accept": [0], "answer": "accept"})",
      R"({"entities": [{"entity": "x"}], "intents": [
          {"intent": "alarm", "examples": [{"text": "wake me"}]},
          {"intent": "greet", "examples": [{"text": "hi, you"}]},
          {"intent": "alarm", "examples": [{"text": "wake us"}]}]})",
      R"([{"tag": "alarm", "patterns": ["wake me"]}, {"tag": "greet", "patterns": ["hi, you"]},
          {"tag": "alarm", "patterns": ["wake us"]}])",
      // fastText's lines as pandas writes them.
      "__label__alarm \"wake me\"\n__label__greet \"hi, you\"\n__label__alarm \"wake us\"\n",
      "__label__alarm wake me\n\"__label__greet hi, you\"\n__label__alarm wake us\n",
      "label,text\n__label__alarm,wake me\n__label__greet,\"hi, you\"\n__label__alarm,wake us\n",
      // LUIS, and Rasa's JSON.
      R"({"intents": [{"name": "alarm"}], "patterns": [{"pattern": "wake {x}", "intent": "alarm"}],
          "utterances": [{"text": "wake me", "intent": "alarm", "entities": [{"entity": "x"}]},
          {"text": "hi, you", "intent": "greet"}, {"text": "wake us", "intent": "alarm"}]})",
      R"({"rasa_nlu_data": {"common_examples": [{"text": "wake me", "intent": "alarm"},
          {"text": "hi, you", "intent": "greet"}, {"text": "wake us", "intent": "alarm"}]}})",
      // pandas' default and two of its other layouts, a list in a cell, and Python's NaN.
      R"({"text": {"0": "wake me", "1": "hi, you", "2": "wake us"},
          "label": {"0": "alarm", "1": "greet", "2": "alarm"}})",
      R"({"columns": ["n", "label", "text"], "index": [0, 1, 2],
          "data": [[1, "alarm", "wake me"], [2, "greet", "hi, you"], [3, "alarm", "wake us"]]})",
      R"({"0": {"text": "wake me", "label": "alarm"}, "1": {"text": "hi, you", "label": "greet"},
          "2": {"text": "wake us", "label": "alarm"}})",
      ",text,labels\n0,wake me,['alarm']\n1,\"hi, you\",['greet']\n2,wake us,['alarm']\n",
      R"({"text": "wake me", "label": "alarm", "p": NaN} {"text": "hi, you", "label": "greet"}
         {"text": "wake us", "label": "alarm", "p": [-Infinity]})",
      // Hugging Face: numbers beside names, columns, and the viewer's rows.
      "text,label,label_text\nwake me,0,alarm\n\"hi, you\",1,greet\nwake us,0,alarm\n",
      "query,intent_name,intent\nwake me,alarm,0\n\"hi, you\",greet,1\nwake us,alarm,0\n",
      R"({"text": ["wake me", "hi, you", "wake us"], "label": ["alarm", "greet", "alarm"]})",
      R"({"features": [{"name": "text"}], "rows": [{"row": {"text": "wake me", "label": "alarm"}},
          {"row": {"text": "hi, you", "label": "greet"}},
          {"row": {"text": "wake us", "label": "alarm"}}]})",
      "__label__alarm\u00a0wake me\nhi, you __label__greet\n\n__label__alarm , wake us\n",
      R"(version: "3.1"
nlu:
- intent: alarm
  examples: |
    - wake [me](person)
- synonym: me
  examples: |
    - myself
- intent: greet
  metadata: {mood: good}
  examples:
  - text: |
      hi, [you]{"entity": "person", "role": "bot"}
    metadata: {mood: good}
- intent: alarm
  examples: |
    - wake [us][{"entity": "person"}, {"entity": "group"}]
)"};
  for (const std::string& content : exports) {
    for (const Labels labels : {Labels::kRequired, Labels::kOptional}) {
      format_.labels = labels;
      EXPECT_THAT(Show(content, "export"),
                  ElementsAre("wake me|alarm", "hi, you|greet", "wake us|alarm"))
          << content;
    }
    format_.labels = Labels::kIgnored;
    EXPECT_THAT(Show(content, "export"),
                testing::IsSupersetOf({"wake me|", "hi, you|", "wake us|"}))
        << content;
    EXPECT_LE(summary_.rows, 4) << content;
  }
}

TEST_F(RowFileTest, ShapesThatLeaveDoubtAreRefusedWithTheWayOut) {
  format_.labels = Labels::kOptional;
  const std::vector<std::pair<std::string, std::string>> forms = {
      {R"({"train": [["a b", "x"]], "test": [["c d", "x"]]})", "jq .train FILE"},
      {R"({"text": "a", "label": "x", "topic": "web"} {"text": "b", "topic": "web"})",
       R"(the label would come from "topic")"},
      {R"({"text": "a", "comment": "c", "label": "x"} {"comment": "b", "label": "x"})",
       R"(the text would come from "comment")"},
      {R"({"text": "a", "label": 0, "label_text": "x"} {"text": "b", "label": 1})",
       R"(the label would come from "label")"},
      {R"({"text": "a", "cats": ["x"], "label": []})", R"("cats" is filled in, unlike "label")"},
      {"text,label,class_name\na,0,x\nb,1,y\nc,0,x\n", "has a name for each number"},
      {"text,label,label.1\na,x,y\n", "give each person's label a row"},
      {"annotation_id,label,queue,text\n1,x,y,a\n", R"(both "label" and "queue")"},
      {"Ticket,Label,Comment\nit is late again,x,ok\n", R"(both "Ticket" and "Comment")"},
      {"text,label,note\na,x,n\nwell, is it late,x\n", R"(line 3: "is it late" would be)"},
      {"text,label,answer\na,x,reject\nb,x,maybe\n", "rename the column"},
      {"text,label\na,x\nb,y\nGrand Total,2\n", "line 4: looks like a total"},
      {"text,label\na,x\nb,y\n\nx,1\ny,1\n", "line 5: looks like a total"},
      {R"({"data": {"text": "a"}, "annotations": [{"result": [{"from_name": "stars",
          "value": {"rating": 3}}]}]})",
       R"(answer "stars", and none is a choice)"},
      {R"({"text": "a", "cats": {"spam": 0}})", "says only what the text is not"},
      {"\"text\" \"label\"\n\"1\" \"a\" \"x\"\n", "looks like a header in one cell"},
      {"label text\n__label__x a\n", "looks like a header in one cell"},
      {"nlu:\n- intent: x\n  examples: >\n    - a\n    - b\n", "line 3: not an example"},
      {R"({"text": ["a", "b"], "label": ["x"]})", R"(the column "label" has other rows)"},
      {R"([{"text": ["a", "b"], "label": "x"}])", "and not one text"},
      {R"({"text": "a", "cats": {"x": 0.7, "y": 0.3}})", "is no label"},
      {R"({"text": "a", "label": [{"name": "x"}]})", "is not a list of entities"},
      {"[\"a b\", \"x\"]\n[\"c d\", \"x\"]\n[\"e\", \"x\", \"y\"]", "line 3: 3 cells"},
      {"annotation_id,label,sentiment,text\n1,x,y,a\n", R"(both "label" and "sentiment")"},
      {"text,label,label_text\na,1,x\nb,2,\n", R"(line 3: the label 2 has no name in)"},
      {"```yaml\nnlu:\n- intent: x\n  examples: |\n    - a\n```\n", "not valid YAML"},
      {"nlu:\n- intent: x\n  examples: |\n    - a\n    b\n", "line 5: not an example"},
      {"nlu:\n- intent: x\n  example: |\n    - a\n", "line 2: an entry"},
      {"nlu:\n- intent: x\n  examples: |\n    - a\n---\nnlu: []\n", "several YAML documents"},
      {"nlu:\n- intent: [x\n", "not valid YAML"}};
  for (const auto& [form, words] : forms) EXPECT_THAT(Read(form, "a"), Fails(kInvalid, words));
  EXPECT_THAT(Read("intents:\n- greet\n", "domain.yml"), Fails(kInvalid, "without Rasa's list"));
}

TEST_F(RowFileTest, RejectedAndIgnoredRowsAreLeftOutAndCounted) {
  const std::string answers = R"({"text": "a", "label": "x", "_task_hash": 1, "answer": "accept"}
      {"text": "b", "label": "x", "_task_hash": 2, "answer": "reject"}
      {"text": "c", "label": "x", "_task_hash": 3, "answer": "ignore"})";
  EXPECT_THAT(Show(answers), ElementsAre("a|x"));
  EXPECT_THAT(summary_.left_out, ElementsAre(Pair("ignored row", 1), Pair("rejected row", 1)));
  EXPECT_THAT(Show("text,label,answer\na,x,accept\nb,x,reject\n"), ElementsAre("a|x"));
  EXPECT_THAT(Read("text,label,answer\nb,x,reject\n"), Fails(kInvalid, "skipped 1 rejected row"));
  format_.label_column = "answer";
  EXPECT_THAT(Show(answers), ElementsAre("a|accept", "b|reject"));
}

TEST_F(RowFileTest, AColumnOfOtherAnswersLeavesNoRowOut) {
  EXPECT_THAT(Show("question,answer,label\na,at nine,x\nb,reject,x\n"), ElementsAre("a|x", "b|x"));
}

TEST_F(RowFileTest, RejectionsVoteAgainstTheirLabel) {
  EXPECT_THAT(Show("text,label,answer\na,x,accept\na,x,reject\na,x,reject\na,y,accept\n"
                   "b,x,accept\nb,x,reject\n"),
              ElementsAre("a|y", "b|x"));
  EXPECT_THAT(warnings_, testing::Contains(HasSubstr(R"(as rejected, and kept: "b" (line 6))")));
}

TEST_F(RowFileTest, ARowWithoutALabelGivesWayToOneWithIt) {
  EXPECT_THAT(Show("text,label\na,\na,NA\na,x\n"), ElementsAre("a|x"));
  EXPECT_THAT(summary_.left_out, ElementsAre(Pair("unlabelled repeat", 2)));
}

TEST_F(RowFileTest, ANamedKeyMayBeMissingFromSomeRowsButNotFromAll) {
  const std::string rows = R"({"text": "a", "topic": "web"} {"text": "b", "team": "x"})";
  format_ = {.labels = Labels::kOptional, .label_column = "team"};
  EXPECT_THAT(Show(rows), ElementsAre("a|", "b|x"));
  format_.label_column = "taem";
  EXPECT_THAT(Read(rows), Fails(kInvalid, R"(line 1: no label column "taem")"));
}

TEST_F(RowFileTest, PandasNumberedHeaderIsNoRow) {
  const std::string table = ",0,1\n0,wake me,alarm\n";
  format_ = {.text_column = "2", .label_column = "3"};
  EXPECT_THAT(Show(table), ElementsAre("wake me|alarm"));
  format_ = {.text_column = "0", .label_column = "1"};
  EXPECT_THAT(Read(table), Fails(kInvalid, "count columns from 1"));
}

TEST_F(RowFileTest, LabelStudiosGroundTruthBeatsItsOtherAnnotations) {
  EXPECT_THAT(Show(R"({"data": {"text": "a", "label": "old"}, "completions": [
      {"result": [{"from_name": "q", "value": {"choices": ["x"]}}]},
      {"result": [{"from_name": "q", "value": {"choices": ["x"]}}]},
      {"result": [{"from_name": "q", "value": {"choices": ["y"]}}], "ground_truth": true}]})"),
              ElementsAre("a|y"));
}

TEST_F(RowFileTest, LabelStudiosAnnotationsVoteAndItsPredictionsDoNot) {
  const auto chose = [](std::string_view name, std::string_view label) {
    return absl::StrCat(R"({"result": [{"from_name": ")", name, R"(", "value": {"choices": [")",
                        label, R"("]}}]})");
  };
  const auto task = [&](std::string_view text, std::string_view annotations) {
    return absl::StrCat(R"({"id": 1, "data": {"text": ")", text, R"(", "label": "old"}, )",
                        R"("predictions": [)", chose("team", "z"), R"(], "annotations": [)",
                        annotations, "]}\n");
  };
  format_.labels = Labels::kOptional;
  const std::string x = chose("team", "x");
  EXPECT_THAT(Show(task("a", absl::StrCat(x, ",", x, ",", chose("team", "y"))) +
                   task("b", R"({"result": [], "was_cancelled": true})") + task("c", "")),
              ElementsAre("a|x", "c|"));
  EXPECT_THAT(summary_.left_out, ElementsAre(Pair("cancelled annotation", 1),
                                             Pair("outvoted row", 1), Pair("repeated row", 1)));
  const std::string two_questions = task("a", x) + task("b", chose("mood", "y"));
  EXPECT_THAT(Read(two_questions), Fails(kInvalid, R"(line 2: both "team" and "mood")"));
  format_.label_column = "mood";
  EXPECT_THAT(Show(two_questions), ElementsAre("a|", "b|y"));
}

TEST_F(RowFileTest, AMissingValueIsNoLabelUnlessLabelsAreLiteral) {
  for (const std::string marker :
       {"NA", "#N/A", "\\N", "NULL", "nan", "<NA>", "#REF!", "#SPILL!", "NaT"}) {
    const std::string table = "text,label\na,x\nb," + marker + "\n";
    format_ = {};
    EXPECT_THAT(Read(table), Fails(kInvalid, R"(line 3: "b" has no label)"));
    EXPECT_THAT(Read(table), Fails(kInvalid, "`literal_labels`"));
    format_.labels = Labels::kOptional;
    EXPECT_THAT(Show(table), ElementsAre("a|x", "b|"));
    EXPECT_THAT(warnings_, ElementsAre(HasSubstr("1 missing value")));
    format_.literal_labels = true;
    EXPECT_THAT(Show(table), ElementsAre("a|x", "b|" + marker));
  }
}

// A row for each label, between tabs.
std::string TableOf(const Lines& labels) {
  std::string table = "text\tlabel\n";
  for (const std::string& label : labels) absl::StrAppend(&table, table.size(), "\t", label, "\n");
  return table;
}

TEST_F(RowFileTest, WhatMayBeNoLabelOrSeveralIsRefusedUnlessLabelsAreLiteral) {
  for (const Lines& labels : std::vector<Lines>{{"-1", "0", "1", "2"},
                                                {"-1"},
                                                {"-1.0", "a"},
                                                {"-100", "0", "1"},
                                                {"-100", "-1", "0", "1", "2"},
                                                {"—", "a"},
                                                {"c|d", "a"},
                                                {"a+c", "a"},
                                                {"None", "a"},
                                                {"a#b", "a"},
                                                {"a|b", "b"},
                                                {"a, B", "a", "b"},
                                                {"a+b", "a", "b"},
                                                {"a b", "a", "b"}}) {
    format_.literal_labels = false;
    EXPECT_THAT(Read(TableOf(labels)), Fails(kInvalid, "line 2: ")) << labels[0];
    EXPECT_THAT(Read(TableOf(labels)), Fails(kInvalid, "`literal_labels`")) << labels[0];
    format_.literal_labels = true;
    EXPECT_OK(Read(TableOf(labels)));
    EXPECT_EQ(summary_.labels, labels.size());
  }
}

TEST_F(RowFileTest, AListInACellIsSeveralLabelsUnlessLabelsAreLiteral) {
  for (const std::string cell : {"['a', 'b']", "['a' 'b']", "[0, 2]", "{a,b}", R"(c("a", "b"))",
                                 R"({"choices": ["a", "b"]})"}) {
    for (const bool literal : {false, true}) {
      format_.literal_labels = literal;
      EXPECT_OK(Read(TableOf({cell})));
      EXPECT_EQ(summary_.labels, literal ? 1 : 2) << cell;
    }
  }
}

TEST_F(RowFileTest, LabelsThatOnlyLookOddStay) {
  for (const Lines& labels : std::vector<Lines>{{"-1", "0", "1"},
                                                {"-1", "1"},
                                                {"-2", "-1", "0", "1", "2"},
                                                {"+", "-"},
                                                {"none", "na"},
                                                {"C", "C#", "C++"},
                                                {"Other", "Other, please specify"},
                                                {"a|b", "a|c"},
                                                {"Sci/Tech", "Tech"},
                                                {"Toys, Games", "[other]", "(none of these)"}}) {
    ASSERT_OK_AND_ASSIGN(const FileRows file, Read(TableOf(labels)));
    for (size_t i = 0; i < labels.size(); ++i) EXPECT_EQ(file.rows.at(i).label, labels[i]);
  }
  EXPECT_THAT(Show("text,intent\na,None\n"), ElementsAre("a|None"));
}

TEST_F(RowFileTest, NamesReplaceOnlyNumbersAndOnlyUnlessAColumnIsNamed) {
  EXPECT_THAT(Show("text,label,label_text\na,x,About x\n"), ElementsAre("a|x"));
  EXPECT_THAT(Show("text,label,topic\na,0,x\nb,1,x\n"), ElementsAre("a|0", "b|1"));
  const std::string both = "text,label,label_text\na,3,x\n";
  EXPECT_THAT(Show(both), ElementsAre("a|x"));
  EXPECT_EQ(summary_.label_column, "label_text");
  format_.label_column = "label";
  EXPECT_THAT(Show(both), ElementsAre("a|3"));
}

TEST_F(RowFileTest, TheCommonestLabelWinsAndATieIsNamed) {
  EXPECT_THAT(Show("id,text,label\n1,a,x\n1,a,X\n1,a,y\n2,b,x\n2,b,y\n"),
              ElementsAre("a|x", "b|x", "b|y"));
  EXPECT_THAT(warnings_,
              testing::Contains(HasSubstr(R"("b" between "x" (line 5) and "y" (line 6))")));
}

TEST_F(RowFileTest, HalfOfAnEmojiBecomesTheReplacementCharacter) {
  EXPECT_THAT(Show(R"({"text": "\ud83d\ude00 \\ud83d \ud83d", "label": "x"})"),
              ElementsAre("😀 \\ud83d \ufffd|x"));
}

}  // namespace
}  // namespace noflip
