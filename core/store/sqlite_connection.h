#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/store/sql_connection.h"

struct sqlite3;
struct sqlite3_stmt;

namespace noflip {

// A connection to SQLite that caches its prepared statements.
class SqliteConnection final : public SqlConnection {
 public:
  static absl::StatusOr<std::unique_ptr<SqliteConnection>> Open(const std::filesystem::path& file);
  static absl::StatusOr<std::unique_ptr<SqliteConnection>> OpenToRead(
      const std::filesystem::path& file);
  explicit SqliteConnection(sqlite3* handle) : handle_(handle) {}
  ~SqliteConnection() override;

  absl::StatusOr<std::vector<Row>> Query(std::string_view sql, Parameters parameters) override;
  // Runs any number of statements that have no parameters or results.
  absl::Status Run(const char* script);

 private:
  static absl::StatusOr<std::unique_ptr<SqliteConnection>> OpenWith(const std::string& name,
                                                                    int flags);
  absl::Status LastError() const;

  sqlite3* handle_;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

}  // namespace noflip
