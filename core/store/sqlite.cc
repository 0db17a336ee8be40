#include "core/store/sqlite.h"

#include <algorithm>

#include "absl/synchronization/mutex.h"
#include "core/base/status.h"
#include "core/store/sql_transaction.h"
#include "core/store/sqlite_connection.h"

namespace noflip {
namespace {

constexpr const char* kSetUp = R"sql(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA foreign_keys = ON;
  PRAGMA secure_delete = ON;
  PRAGMA journal_size_limit = 16777216;
  BEGIN IMMEDIATE;
  CREATE TABLE IF NOT EXISTS records (
    sequence INTEGER PRIMARY KEY,
    kind TEXT NOT NULL, scope TEXT NOT NULL, name TEXT NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (kind, name, scope));
  CREATE INDEX IF NOT EXISTS records_in_order ON records (kind, scope, sequence);
  CREATE TABLE IF NOT EXISTS refs (
    owner INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    label TEXT NOT NULL,
    kind TEXT NOT NULL, scope TEXT NOT NULL, name TEXT NOT NULL,
    PRIMARY KEY (owner, label, kind, scope, name)) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS refs_by_target ON refs (kind, scope, name);
  CREATE TABLE IF NOT EXISTS counters (
    kind TEXT NOT NULL, scope TEXT NOT NULL, last INTEGER NOT NULL,
    PRIMARY KEY (kind, scope)) WITHOUT ROWID;
  COMMIT;
)sql";

class SqliteTransaction final : public SqlTransaction {
 public:
  using SqlTransaction::SqlTransaction;

  std::vector<std::string> Faults() override {
    std::vector<std::string> faults;
    for (const auto& row : Query("PRAGMA integrity_check(10)", {})) {
      if (row[0] != "ok") faults.push_back("registry.db is damaged: " + row[0]);
    }
    std::ranges::move(SqlTransaction::Faults(), std::back_inserter(faults));
    return faults;
  }
};

class SqliteDatabase : public Database {
 public:
  explicit SqliteDatabase(std::unique_ptr<SqliteConnection> connection)
      : connection_(std::move(connection)) {}

  absl::Status Read(Body body) override { return Transact("BEGIN", "ROLLBACK", body); }
  absl::Status Write(Body body) override { return Transact("BEGIN IMMEDIATE", "COMMIT", body); }

 private:
  absl::Status Transact(const char* begin, const char* end, Body body) {
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(connection_->Run(begin));
    SqliteTransaction transaction(*connection_);
    absl::Status status = transaction.Run(body);
    if (status.ok()) status = connection_->Run(end);
    if (status.ok() && transaction.needs_scrub()) {
      connection_->Run("PRAGMA wal_checkpoint(TRUNCATE)").IgnoreError();
    }
    // After some errors SQLite has already rolled back, so this rollback may fail.
    if (!status.ok()) connection_->Run("ROLLBACK").IgnoreError();
    return status;
  }

  absl::Mutex mutex_;
  std::unique_ptr<SqliteConnection> connection_ ABSL_PT_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file) {
  ASSIGN_OR_RETURN(std::unique_ptr<SqliteConnection> connection, SqliteConnection::Open(file));
  RETURN_IF_ERROR(connection->Run(kSetUp));
  return std::make_unique<SqliteDatabase>(std::move(connection));
}

absl::StatusOr<std::unique_ptr<Database>> OpenSqliteToRead(const std::filesystem::path& file) {
  ASSIGN_OR_RETURN(auto connection, SqliteConnection::OpenToRead(file));
  return std::make_unique<SqliteDatabase>(std::move(connection));
}

absl::Status CopySqlite(const std::filesystem::path& file, const std::filesystem::path& copy) {
  ASSIGN_OR_RETURN(const auto connection, SqliteConnection::OpenToRead(file));
  RETURN_IF_ERROR(connection->Run("PRAGMA synchronous = FULL"));  // Holds for the copy too.
  return connection->Query("VACUUM INTO ?1", {std::filesystem::absolute(copy).native()}).status();
}

}  // namespace noflip
