#include <gmock/gmock.h>

#include "core/base/text_pair.h"
#include "core/data/row_file.h"

namespace noflip {
namespace {

using TextsAndAnswers = std::vector<std::pair<std::string, std::string>>;

TextsAndAnswers RowsOfFile(const std::string& content) {
  const absl::StatusOr<FileRows> file = ParseRowFile(content, "rows", {});
  if (!file.ok()) return {{"refused", std::string(file.status().message())}};
  TextsAndAnswers rows;
  for (const FileRow& row : file->rows) rows.emplace_back(row.text, row.label);
  return rows;
}

TEST(PartsFileTest, ListsOfLabelsComeInManyForms) {
  const TextsAndAnswers expected = {{"a b", R"({"labels":["x","é"]})"},
                                    {"c d", R"({"labels":["x"]})"},
                                    {"e f", R"({"labels":[]})"}};
  for (
      const std::string content :
      {R"({"text":"a b","labels":["é","x"]} {"text":"c d","labels":"x"} {"text":"e f","labels":[]})",
       R"([{"text":"a b","cats":{"x":1,"é":1}},{"text":"c d","cats":{"x":1,"é":0}},
            {"text":"e f","cats":{"x":0,"é":0}}])",
       "text,label\na b,\"['x', 'é']\"\nc d,['x']\ne f,[]\n",
       "text;label\r\na b;\"[\"\"x\"\", \"\"\\u00e9\"\"]\"\r\nc d;x\r\ne f;[]\r\n"}) {
    EXPECT_EQ(RowsOfFile(content), expected) << content;
  }
  EXPECT_EQ(RowsOfFile("__label__x __label__é a b\n__label__x c d\n"),
            TextsAndAnswers(expected.begin(), expected.end() - 1));
}

TEST(PartsFileTest, EntitiesComeInManyForms) {
  const TextsAndAnswers expected = {{"Zoë Lee Bo , hi", R"({"entities":[[0,7,"P"],[8,10,"P"]]})"},
                                    {"no one", R"({"entities":[]})"}};
  const auto as_json = [](const std::string& key, const std::string& entities) {
    return R"({"text":"Zoë Lee Bo , hi",")" + key + "\":" + entities + "}\n" +
           R"({"text":"no one",")" + key + "\":[]}";
  };
  for (const std::string& content : std::vector<std::string>{
           as_json("label", R"([[8,10,"P"],[0,8,"P"]])"),
           as_json("entities", R"([["Zoë Lee","P"],["bo","P"]])"),
           as_json("spans", R"([{"start":0,"end":7,"label":"P","text":"Zoë Lee"},
                                {"start_offset":8,"end_offset":10.0,"labels":["P"]}])"),
           "text\tentities\nZoë Lee Bo , hi\t[(0, 7, 'P'), (8, 10, 'P')]\nno one\t[]\n",
           "-DOCSTART- -X- O\n\nZoë N I-P\nLee N I-P\nBo N B-P\n, , O\nhi U O\n\n\nno D O\none N O",
           ("# id 1\r\n1\tZoë\tB-P\r\n2\tLee\tL-P\r\n3\tBo\tU-P\r\n4\t,\tO\r\n5\thi\tO\r\n\r\n"
            "1\tno\tO\r\n2\tone\tO\r\n"),
           "word,tag\nZoë,B-P\nLee,E-P\nBo,S-P\n\",\",O\nhi,O\n,\nno,O\none,O\n"}) {
    EXPECT_EQ(RowsOfFile(content), expected) << content;
  }
}

TEST(PartsFileTest, ShiftedOffsetsGiveAWarning) {
  const auto file = ParseRowFile(R"({"text":"ask Bob","entities":[["4","6","P"]]})", "rows", {});
  EXPECT_THAT(file->warnings, testing::ElementsAre(testing::HasSubstr("\"Bo\" on line 1")));
}

TEST(PartsFileTest, APairIsTwoColumns) {
  const TextsAndAnswers expected = {{JoinPair("a", "b"), "x"}, {JoinPair("a", "c"), "y"}};
  EXPECT_EQ(RowsOfFile("label,text_pair,text\nx,b,a\ny,c,a\n"), expected);
  EXPECT_EQ(RowsOfFile("premise,hypothesis,label\na,b,x\na,c,y\n"), expected);
  EXPECT_FALSE(IsPair(JoinPair(JoinPair("a", "b"), "")));
}

TEST(PartsFileTest, FaultsAreNamedWithTheirLine) {
  const std::string ok = "a O\nb B-X\nc O\nd O\n\ne O\n";
  for (const auto& [content, cause] : TextsAndAnswers{
           {R"({"text":"ab","entities":[[0,3,"X"]]})",
            "line 1: the entity \"X\" from 0 to 3 runs past"},
           {R"({"text":"a b","entities":[[0,3,"X"],[2,3,"Y"]]})", "overlap"},
           {R"({"text":"a b","entities":[[2,1,"X"]]})", "covers no word"},
           {R"({"text":"a a","entities":[["a","X"]]})", "occurs 2 times"},
           {R"({"text":"😀 a b","spans":[{"start":3,"end":4,"label":"X","text":"a"}]})",
            "code points"},
           {R"({"text":"a","entities":[[0,"X"]]})", "is not a list of entities"},
           {"text,label\na,\"[[0,1,'X']]\"\nb,x\n", "line 3: \"x\" is not a list of entities"},
           {"text,label\na,\"['x','y']\"\nb,\n", "or write [] if none applies"},
           {"text,label\na,\"[0,1,0]\"\nb,\"[1,1,0]\"\n", "a 0 or 1 for each label"},
           {"text,text_pair,label\na,b,x\nc,,y\n", "line 3: \"c\" has no second text"},
           {"tag,text\nB-X,a\nO,b\n", "line 2: the labels are tags of words"},
           {"a PER\n" + ok, "line 1: "},
           {ok + "f\n", "line 7: \"f\" is not a word with a tag"},
           {ok + "f PER\n", "line 7"}}) {
    const TextsAndAnswers rows = RowsOfFile(content);
    EXPECT_EQ(rows[0].first, "refused") << content;
    EXPECT_THAT(rows[0].second, testing::HasSubstr(cause));
  }
}

}  // namespace
}  // namespace noflip
