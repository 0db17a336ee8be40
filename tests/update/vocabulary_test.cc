#include "core/update/vocabulary.h"

#include <gmock/gmock.h>

#include "core/store/rows.h"
#include "tests/checkpoint/tiny_checkpoint.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

class VocabularyTest : public testing::Test {
 protected:
  void Add(int count, const std::string& text, const std::string& label) {
    v1::Row row;
    row.set_text(text);
    row.set_label(label);
    rows_.insert(rows_.end(), count, row);
  }

  absl::Status Check() const { return CheckVocabularyCovers(*english_, rows_); }

  static auto RefusedWith(const char* words) {
    return Fails(absl::StatusCode::kInvalidArgument, words);
  }

 private:
  CheckpointPtr english_ = TinyCheckpoint({});  // It has a token for each letter from a to z.
  Rows rows_;
};

TEST_F(VocabularyTest, RefusesAnotherScriptWithItsSharesAndABase) {
  Add(3, "ขอเงินคืน ok", "billing");
  Add(1, "abc", "delivery");
  // Each Thai row has one unknown token and two known ones, so 3 of 12 tokens are unknown.
  EXPECT_THAT(Check(), RefusedWith("75% of the rows, such as \"ขอเงินคืน ok\": 25% of all"));
  EXPECT_THAT(Check(), RefusedWith("`base` that reads them, such as sentence-transformers/"));
}

TEST_F(VocabularyTest, AcceptsWordsWithEmojiAndSomeRowsOfEmojiAlone) {
  Add(10, "thanks 👍 🎉", "good");
  Add(10, "👍", "good");
  Add(20, "so bad 😡", "bad");
  Add(2, "🤷", "stray");
  EXPECT_OK(Check());
}

TEST_F(VocabularyTest, AcceptsNoRowsAndTextsWithoutWords) {
  EXPECT_OK(Check());
  Add(5, "", "empty");
  Add(5, " ?! ", "signs");
  EXPECT_OK(Check());
}

TEST_F(VocabularyTest, FindsOneUnreadableLabelAmongManyRows) {
  Add(100000, "where is it", "delivery");
  Add(3, "👍 !!!", "good");
  Add(100000, "pay", "billing");
  EXPECT_THAT(Check(), RefusedWith("100% of the rows with the label \"good\""));
}

TEST_F(VocabularyTest, GroupsTreesByTheirIntent) {
  Add(30, "call mum", "[IN:CALL [SL:WHOM mum ] ]");
  for (const std::string word : {"หนึ่ง", "สอง", "สาม"}) {
    Add(1, word, "[IN:COUNT [SL:TO " + word + " ] ]");
  }
  EXPECT_THAT(Check(), RefusedWith("the label \"IN:COUNT\""));
}

TEST_F(VocabularyTest, SeesBothOfTwoLanguagesThatAlternate) {
  for (int pair = 0; pair < 10000; ++pair) {
    Add(1, "pay", "");
    Add(1, "ขอเงินคืน", "");
  }
  EXPECT_THAT(Check(), RefusedWith("% of the rows, such as"));
}

}  // namespace
}  // namespace noflip
