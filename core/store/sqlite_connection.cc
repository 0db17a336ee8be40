#include "core/store/sqlite_connection.h"

#include <sqlite3.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace noflip {
namespace {

// How long to wait for another process, such as a backup, that has the database locked.
constexpr int kBusyTimeoutMilliseconds = 5000;

// SQLite binds a null pointer as NULL, so an empty string needs a real one.
const char* Start(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

int Bind(sqlite3_stmt* statement, int index, const SqliteConnection::Parameter& parameter) {
  if (const auto* text = std::get_if<std::string_view>(&parameter)) {
    return sqlite3_bind_text64(statement, index, Start(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* binary = std::get_if<SqliteConnection::Binary>(&parameter)) {
    return sqlite3_bind_blob64(statement, index, Start(binary->bytes), binary->bytes.size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_int64(statement, index, std::get<int64_t>(parameter));
}

}  // namespace

absl::StatusOr<std::unique_ptr<SqliteConnection>> SqliteConnection::Open(
    const std::filesystem::path& file) {
  return OpenWith(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
}

absl::StatusOr<std::unique_ptr<SqliteConnection>> SqliteConnection::OpenToRead(
    const std::filesystem::path& file) {
  const std::filesystem::path whole = std::filesystem::absolute(file);
  // In a read-only folder, a reader fails to create the write-ahead log, unless the database is
  // opened as immutable. That is safe only if there is no log.
  const bool immutable = access(whole.parent_path().c_str(), W_OK) != 0 &&
                         access((whole.native() + "-wal").c_str(), F_OK) != 0;
  const std::string escaped =
      absl::StrReplaceAll(whole.native(), {{"%", "%25"}, {"?", "%3f"}, {"#", "%23"}});
  return OpenWith(absl::StrCat("file://", escaped, immutable ? "?immutable=1" : ""),
                  SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
}

absl::StatusOr<std::unique_ptr<SqliteConnection>> SqliteConnection::OpenWith(
    const std::string& name, int flags) {
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &handle, flags, nullptr);
  auto connection = std::make_unique<SqliteConnection>(handle);
  if (result != SQLITE_OK) return connection->LastError();
  sqlite3_busy_timeout(handle, kBusyTimeoutMilliseconds);
  return connection;
}

SqliteConnection::~SqliteConnection() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::StatusOr<std::vector<SqliteConnection::Row>> SqliteConnection::Query(std::string_view sql,
                                                                           Parameters parameters) {
  auto prepared = statements_.find(sql);
  if (prepared == statements_.end()) {
    sqlite3_stmt* fresh = nullptr;
    if (sqlite3_prepare_v2(handle_, sql.data(), static_cast<int>(sql.size()), &fresh, nullptr) !=
        SQLITE_OK) {
      return LastError();
    }
    prepared = statements_.emplace(sql, fresh).first;
  }
  sqlite3_stmt* statement = prepared->second;
  const absl::Cleanup reset = [statement] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int index = 0;
  for (const Parameter& parameter : parameters) {
    if (Bind(statement, ++index, parameter) != SQLITE_OK) return LastError();
  }
  std::vector<Row> rows;
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    Row& row = rows.emplace_back(sqlite3_column_count(statement));
    for (int column = 0; column < std::ssize(row); ++column) {
      if (const void* bytes = sqlite3_column_blob(statement, column)) {
        row[column].assign(static_cast<const char*>(bytes),
                           sqlite3_column_bytes(statement, column));
      }
    }
  }
  if (result != SQLITE_DONE) return LastError();
  return rows;
}

absl::Status SqliteConnection::Run(const char* script) {
  return sqlite3_exec(handle_, script, nullptr, nullptr, nullptr) == SQLITE_OK ? absl::OkStatus()
                                                                               : LastError();
}

absl::Status SqliteConnection::LastError() const {
  const std::string message = absl::StrCat("the registry: ", sqlite3_errmsg(handle_));
  switch (sqlite3_errcode(handle_)) {
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(message + "; free some space on the data folder's disk");
    case SQLITE_IOERR:
      return absl::InternalError(message +
                                 "; see whether the data folder's disk is full or failing");
    case SQLITE_NOMEM:
      return absl::ResourceExhaustedError(message);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::DataLossError(message + "; restore the data folder from a backup");
    default:
      return absl::InternalError(message);
  }
}

}  // namespace noflip
