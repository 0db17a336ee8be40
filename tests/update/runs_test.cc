#include "core/update/runs.h"

#include <gtest/gtest.h>

namespace noflip {
namespace {

TEST(ExamplesOfTest, TeachesOnlyTheIntentOfADoubtfulTree) {
  const std::string tree = "[IN:CALL [SL:WHOM mum ] ]";
  Rows rows(4);
  for (v1::Row& row : rows) {
    row.set_text("call mum");
    row.set_label(tree);
  }
  rows[0].set_confidence(0.49);
  rows[1].set_confidence(0.5);
  rows[3].set_label("call");
  rows[3].set_confidence(0);

  const std::vector<Example> examples = ExamplesOf(rows);
  EXPECT_EQ(examples[0].label, "[IN:CALL ]");
  EXPECT_TRUE(examples[0].main_label_only);
  for (size_t i = 1; i < rows.size(); ++i) {
    EXPECT_EQ(examples[i].label, rows[i].label());
    EXPECT_FALSE(examples[i].main_label_only);
  }
}

}  // namespace
}  // namespace noflip
