#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/sync_stream.h>

#include <chrono>

#include "core/base/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "server/exchange.h"
#include "server/gate.h"
#include "server/message_cost.h"

namespace noflip {

// An Exchange over a gRPC call's bytes.
class GrpcExchange final : public Exchange {
 public:
  using Stream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;
  using Message = google::protobuf::Message;

  GrpcExchange(const google::protobuf::MethodDescriptor& method, const Pass& pass,
               grpc::ServerContext& context, Stream& stream)
      : method_(method), pass_(pass), context_(context), stream_(stream) {}

  const Grant& caller() const override { return pass_.caller; }

  bool Abandoned() const override {
    // Asking gRPC polls the network, which a call that has not had to wait is spared.
    const auto now = std::chrono::system_clock::now();
    return now > context_.deadline() ||
           (now - start_ > std::chrono::milliseconds(5) && context_.IsCancelled());
  }

  absl::StatusOr<bool> Read(Message& request) override {
    if (request.GetDescriptor() != method_.input_type()) return WrongType(request);
    bool sent = false;
    const auto read = [&]() -> absl::Status {
      grpc::ByteBuffer buffer;
      sent = stream_.Read(&buffer);
      if (sent) return Parse(buffer, request);
      return context_.IsCancelled() ? Gone() : absl::OkStatus();
    };
    RETURN_IF_ERROR(pass_.place->Receive(read, [this] { context_.TryCancel(); }));
    RETURN_IF_ERROR(pass_.place->Run([this] { return Abandoned(); }));
    return sent;
  }

  absl::Status Write(const Message& reply) override {
    if (reply.GetDescriptor() != method_.output_type()) return WrongType(reply);
    const grpc::Slice bytes(reply.SerializeAsString());
    // A small reply goes out with the status. A large one keeps its place until the caller has it.
    if (!method_.server_streaming() && bytes.size() < (16 << 10)) {
      stream_.WriteLast(grpc::ByteBuffer(&bytes, 1), {});
      return absl::OkStatus();
    }
    return stream_.Write(grpc::ByteBuffer(&bytes, 1)) ? absl::OkStatus() : Gone();
  }

 private:
  static absl::Status Gone() { return absl::CancelledError("the caller has gone"); }

  absl::Status WrongType(const Message& message) const {
    return absl::InternalError(absl::StrCat(method_.name(), " has no ", message.GetTypeName()));
  }

  absl::Status Parse(grpc::ByteBuffer& buffer, Message& request) {
    RETURN_IF_ERROR(pass_.place->Hold(2 * buffer.Length()));
    grpc::Slice whole;
    if (!buffer.DumpToSingleSlice(&whole).ok()) return absl::InternalError("unreadable request");
    buffer.Clear();
    const std::string_view bytes(reinterpret_cast<const char*>(whole.begin()), whole.size());
    ASSIGN_OR_RETURN(const size_t cost, MessageCost(bytes, *method_.input_type()));
    RETURN_IF_ERROR(pass_.place->Hold(cost));
    if (request.ParseFromString(bytes)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the request is no ", request.GetTypeName()));
  }

  const google::protobuf::MethodDescriptor& method_;
  const Pass& pass_;
  grpc::ServerContext& context_;
  Stream& stream_;
  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

}  // namespace noflip
