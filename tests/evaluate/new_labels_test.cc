#include "core/evaluate/new_labels.h"

#include <gmock/gmock.h>

#include "tests/support/status.h"

namespace noflip {
namespace {

using absl::StatusCode;

// A text for each label.
std::vector<v1::Row> Labelled(std::initializer_list<const char*> labels) {
  std::vector<v1::Row> rows;
  for (const char* label : labels) {
    rows.emplace_back().set_label(label);
    rows.back().set_text(std::to_string(rows.size()));
  }
  return rows;
}

std::set<std::string> Known() {
  return {"billing", "refund", "cancel_order", "tier1", "pos", "C", "a/b test"};
}

TEST(NewLabelsTest, ASingleRowWithASlipIsRefused) {
  for (const char* label : {"biling", "refnud", "refunds", "cancel-order", "cancle_ordr"}) {
    EXPECT_THAT(CheckNoMistypedLabel(Known(), Labelled({label})),
                Fails(StatusCode::kInvalidArgument, "nearly spelt"))
        << label;
  }
}

TEST(NewLabelsTest, ASingleRowWithSeveralLabelsIsRefused) {
  for (const char* label :
       {"billing,refund", "billing; Refund", "billing|a/b test", "billing and refund",
        "billing_refund", "cancel_order-refund", "billing、refund", "billing or refund",
        "billing,shipping", "['billing', 'refund']"}) {
    EXPECT_THAT(CheckNoMistypedLabel(Known(), Labelled({label})),
                Fails(StatusCode::kInvalidArgument, "made of"))
        << label;
  }
}

TEST(NewLabelsTest, LabelsThatDifferOnPurposeAreTaken) {
  ASSERT_OK(CheckNoMistypedLabel(
      Known(), Labelled({"tier2", "neg", "pow", "C++", "billing_address", "shipping"})));
  ASSERT_OK(CheckNoMistypedLabel(Known(), Labelled({"biling", "biling"})));
  ASSERT_OK(CheckNoMistypedLabel({}, Labelled({"light_on", "light_of"})));
}

TEST(NewLabelsTest, ALabelWithSeveralRowsCountsAsKnown) {
  EXPECT_THAT(CheckNoMistypedLabel({}, Labelled({"shiping", "shipping", "shipping"})),
              Fails(StatusCode::kInvalidArgument, R"(nearly spelt as "shipping")"));
}

TEST(NewLabelsTest, OnlyIndexesIntoNamesAreRefused) {
  EXPECT_THAT(CheckNotNumbered(Known(), Labelled({"billing", "7"})),
              Fails(StatusCode::kInvalidArgument, R"(number "7")"));
  ASSERT_OK(CheckNotNumbered(Known(), Labelled({"404"})));
  ASSERT_OK(CheckNotNumbered({"0", "1", "other"}, Labelled({"2"})));
}

}  // namespace
}  // namespace noflip
