#include "server/handlers/text_pairs.h"

#include <memory>

#include "core/base/status.h"
#include "core/base/text_pair.h"
#include "google/protobuf/message.h"

namespace noflip {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The two fields of one message.
struct PairFields {
  explicit PairFields(const Message& message)
      : reflection(*message.GetReflection()),
        text_pair(message.GetDescriptor()->FindFieldByName("text_pair")),
        text(text_pair == nullptr ? nullptr : message.GetDescriptor()->FindFieldByName("text")) {}

  const google::protobuf::Reflection& reflection;
  const FieldDescriptor* text_pair;
  const FieldDescriptor* text;  // Null unless the message has both.
};

// The fields of `message` that are set, and hold messages.
std::vector<const FieldDescriptor*> MessageFields(const Message& message) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  std::erase_if(fields, [](const FieldDescriptor* field) {
    return field->message_type() == nullptr || field->is_map();
  });
  return fields;
}

bool HoldsJoinedPair(const Message& message) {
  const PairFields own(message);
  if (own.text != nullptr) return IsPair(own.reflection.GetString(message, own.text));
  for (const FieldDescriptor* field : MessageFields(message)) {
    const int count = field->is_repeated() ? own.reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < count; ++i) {
      if (HoldsJoinedPair(field->is_repeated()
                              ? own.reflection.GetRepeatedMessage(message, field, i)
                              : own.reflection.GetMessage(message, field)))
        return true;
    }
  }
  return false;
}

enum class PairForm { kJoined, kSplit };

void ConvertPairs(PairForm form, Message& message) {
  const PairFields own(message);
  if (own.text != nullptr) {
    const std::string text = own.reflection.GetString(message, own.text);
    const auto [first, second] = SplitPair(text);
    const bool joins = form == PairForm::kJoined;
    own.reflection.SetString(&message, own.text,
                             joins
                                 ? JoinPair(text, own.reflection.GetString(message, own.text_pair))
                                 : std::string(first));
    own.reflection.SetString(&message, own.text_pair, std::string(joins ? "" : second));
    return;
  }
  for (const FieldDescriptor* field : MessageFields(message)) {
    const int count = field->is_repeated() ? own.reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < count; ++i) {
      ConvertPairs(form, field->is_repeated()
                             ? *own.reflection.MutableRepeatedMessage(&message, field, i)
                             : *own.reflection.MutableMessage(&message, field));
    }
  }
}

class JoiningContext final : public RpcContext {
 public:
  explicit JoiningContext(RpcContext& rpc) : rpc_(rpc) {}

  const Grant& caller() const override { return rpc_.caller(); }
  bool Abandoned() const override { return rpc_.Abandoned(); }

  absl::StatusOr<bool> Read(Message& request) override {
    ASSIGN_OR_RETURN(const bool sent, rpc_.Read(request));
    if (sent) ConvertPairs(PairForm::kJoined, request);
    return sent;
  }

  absl::Status Write(const Message& reply) override {
    if (!HoldsJoinedPair(reply)) return rpc_.Write(reply);
    const std::unique_ptr<Message> split(reply.New());
    split->CopyFrom(reply);
    ConvertPairs(PairForm::kSplit, *split);
    return rpc_.Write(*split);
  }

 private:
  RpcContext& rpc_;
};

}  // namespace

Service WithJoinedPairs(Service service) {
  for (auto& [method, handler] : service.handlers) {
    handler = [inner = std::move(handler)](RpcContext& rpc) {
      JoiningContext joining(rpc);
      return inner(joining);
    };
  }
  return service;
}

}  // namespace noflip
