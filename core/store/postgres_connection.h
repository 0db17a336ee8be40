#pragma once

#include <memory>
#include <string>

#include "core/store/sql_connection.h"

struct pg_conn;

namespace noflip {

// A pipelined connection: Execute only queues its statement, which is sent with the next Query, so
// many writes cost one round trip. A database that is unreachable, or silent for 15 seconds, is
// UNAVAILABLE. No error contains the URL, which may hold a password. After any error, the
// connection must be discarded.
class PostgresConnection final : public SqlConnection {
 public:
  static absl::StatusOr<std::unique_ptr<PostgresConnection>> Open(const std::string& url);
  explicit PostgresConnection(pg_conn* handle) : handle_(handle) {}
  ~PostgresConnection() override;

  absl::StatusOr<std::vector<Row>> Query(std::string_view sql, Parameters parameters) override;
  absl::Status Execute(std::string_view sql, Parameters parameters) override;

 private:
  absl::Status Send(std::string_view sql, Parameters parameters);
  // Waits for all queued statements, and returns the rows of the last one.
  absl::StatusOr<std::vector<Row>> Receive();
  absl::Status AwaitResult();

  pg_conn* handle_;
  int unanswered_ = 0;
};

}  // namespace noflip
