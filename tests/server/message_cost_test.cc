#include "server/auth/message_cost.h"

#include <gmock/gmock.h>

#include "google/protobuf/descriptor.pb.h"
#include "google/protobuf/struct.pb.h"
#include "noflip/v1/prediction.pb.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using enum absl::StatusCode;
using std::string_literals::operator""s;  // NOLINT(misc-unused-using-decls): it is used.

absl::StatusOr<size_t> PredictCost(std::string_view bytes) {
  return MessageCost(bytes, *v1::PredictRequest::descriptor());
}

std::string Repeated(std::string_view piece, int times) {
  std::string bytes;
  for (int i = 0; i < times; ++i) bytes += piece;
  return bytes;
}

TEST(MessageCostTest, CoversWhatProtobufSaysTheParsedMessageTakes) {
  v1::PredictRequest empty_texts;
  google::protobuf::SourceCodeInfo::Location packed_numbers;
  for (int i = 0; i < 10'000; ++i) {
    empty_texts.add_texts();
    packed_numbers.add_path(1);
  }
  v1::PredictRequest long_text;
  long_text.add_texts(std::string(100'000, 'a'));
  for (const auto* message : std::initializer_list<const google::protobuf::Message*>{
           &empty_texts, &packed_numbers, &long_text}) {
    ASSERT_OK_AND_ASSIGN(const size_t cost,
                         MessageCost(message->SerializeAsString(), *message->GetDescriptor()));
    EXPECT_GE(cost, message->SpaceUsedLong());
    EXPECT_LE(cost, 4 * message->SpaceUsedLong());
  }
}

TEST(MessageCostTest, AcceptsExactlyTheEncodingsThatProtobufParses) {
  // These are unknown fields, with the number 15, of each wire type.
  const std::string whole =
      "\x78\x96\x01"s + "\x79" + "12345678" + "\x7a\x01\xff" + "\x7b\x08\x01\x7c" + "\x7d" + "1234";
  std::vector<std::string> cases = {"\x00"s, "\x00\x01"s, "\x02\x00"s, "\x7c", "\x7e\x01", "\x7f"};
  for (size_t size = 0; size <= whole.size(); ++size) cases.push_back(whole.substr(0, size));
  for (const std::string& bytes : cases) {
    EXPECT_EQ(PredictCost(bytes).ok(), v1::PredictRequest().ParseFromString(bytes))
        << testing::PrintToString(bytes);
  }
  EXPECT_OK(PredictCost(whole));
}

TEST(MessageCostTest, NamesTheFieldThatIsNotUtf8WithoutQuotingIt) {
  const absl::Status status = PredictCost("\x12\x04"s + "caf\xe9").status();
  EXPECT_THAT(status, Fails(kInvalidArgument, "PredictRequest.texts is not valid UTF-8"));
  EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr("caf")));
}

TEST(MessageCostTest, RefusesMoreThanTwoMillionValues) {
  const std::string zero = "\x78\x00"s;
  const std::string at_limit = Repeated(Repeated(zero, 1000), 2000);
  EXPECT_OK(PredictCost(at_limit));
  EXPECT_THAT(PredictCost(at_limit + zero), Fails(kInvalidArgument, "2,000,000 values"));
}

TEST(MessageCostTest, RefusesDeepNestingOfMessagesAndOfGroups) {
  const auto cost_of_lists = [](int lists) {
    google::protobuf::Value outer;
    google::protobuf::Value* inner = &outer;
    for (int i = 0; i < lists; ++i) inner = inner->mutable_list_value()->add_values();
    inner->set_bool_value(true);
    return MessageCost(outer.SerializeAsString(), *google::protobuf::Value::descriptor());
  };
  EXPECT_OK(cost_of_lists(15));  // Each list adds two levels to the first.
  EXPECT_THAT(cost_of_lists(16), Fails(kInvalidArgument, "32 levels"));
  EXPECT_THAT(PredictCost(Repeated("\x7b", 40) + Repeated("\x7c", 40)),
              Fails(kInvalidArgument, "32 levels"));
}

}  // namespace
}  // namespace noflip
