#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace noflip {

// A connection that keeps its prepared statements. Not thread-safe.
class SqliteConnection {
 public:
  struct Binary {
    std::string_view bytes;
  };
  using Parameter = std::variant<std::string_view, Binary, int64_t>;
  // Each column's bytes. Integers come in decimal.
  using Row = std::vector<std::string>;

  static absl::StatusOr<std::unique_ptr<SqliteConnection>> Open(const std::filesystem::path& file);
  static absl::StatusOr<std::unique_ptr<SqliteConnection>> OpenToRead(
      const std::filesystem::path& file);
  explicit SqliteConnection(sqlite3* handle) : handle_(handle) {}
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;
  ~SqliteConnection();

  // One statement, with `parameters` for ?1, ?2, ...
  absl::StatusOr<std::vector<Row>> Query(std::string_view sql,
                                         std::initializer_list<Parameter> parameters = {});
  // Any number of statements, without parameters or results.
  absl::Status Run(const char* script);

 private:
  static absl::StatusOr<std::unique_ptr<SqliteConnection>> OpenWith(const std::string& name,
                                                                    int flags);
  absl::Status LastError() const;

  sqlite3* handle_;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

}  // namespace noflip
