#include "core/store/sqlite.h"

#include <mutex>

#include "core/base/status.h"
#include "core/store/sqlite_connection.h"

namespace noflip {
namespace {

// A reference to a blob has the target kind 'blob', the digest as its target's name, and a label.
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

class SqliteTransaction : public Transaction {
 public:
  explicit SqliteTransaction(SqliteConnection& connection) : connection_(connection) {}

  const absl::Status& error() const { return error_; }
  // Whether it has deleted a whole set of records, such as texts that their owner wants gone.
  bool purged() const { return purged_; }
  void Fail(absl::Status error) override { error_.Update(std::move(error)); }

  std::optional<std::string> Get(const Key& key) override {
    Rows rows = Query("SELECT body FROM records WHERE kind = ?1 AND scope = ?2 AND name = ?3",
                      {key.kind, key.scope, key.name});
    if (rows.empty()) return std::nullopt;
    return std::move(rows[0][0]);
  }

  std::optional<Record> GetInAnyScope(std::string_view kind, std::string_view name) override {
    std::vector<Record> records = Records(
        Query("SELECT sequence, kind, scope, name, body FROM records WHERE kind = ?1 AND name = ?2",
              {kind, name}));
    if (records.empty()) return std::nullopt;
    return std::move(records[0]);
  }

  std::vector<Record> List(std::string_view kind, std::optional<std::string_view> scope,
                           int64_t before, int limit) override {
    constexpr std::string_view kSelect =
        "SELECT sequence, kind, scope, name, body FROM records WHERE kind = ?1 AND sequence < ?2 ";
    constexpr std::string_view kOrder = "ORDER BY sequence DESC LIMIT ?3";
    if (!scope) return Records(Query(absl::StrCat(kSelect, kOrder), {kind, before, limit}));
    return Records(
        Query(absl::StrCat(kSelect, "AND scope = ?4 ", kOrder), {kind, before, limit, *scope}));
  }

  int Count(std::string_view kind, std::string_view scope) override {
    return static_cast<int>(Number(
        Query("SELECT count(*) FROM records WHERE kind = ?1 AND scope = ?2", {kind, scope})));
  }

  void Put(const Key& key, std::string_view body) override {
    Query(
        "INSERT INTO records (kind, scope, name, body) VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT DO UPDATE SET body = excluded.body",
        {key.kind, key.scope, key.name, SqliteConnection::Binary{body}});
  }

  void Delete(const Key& key) override {
    Query("DELETE FROM records WHERE kind = ?1 AND scope = ?2 AND name = ?3",
          {key.kind, key.scope, key.name});
  }

  void DeleteAllButNewest(std::string_view kind, std::string_view scope, int keep) override {
    purged_ |= keep == 0;
    Query(
        "DELETE FROM records WHERE kind = ?1 AND scope = ?2 AND sequence <= (SELECT sequence FROM "
        "records WHERE kind = ?1 AND scope = ?2 ORDER BY sequence DESC LIMIT 1 OFFSET ?3)",
        {kind, scope, keep});
  }

  void DeleteScope(std::string_view scope) override {
    purged_ = true;
    Query("DELETE FROM records WHERE scope = ?1", {scope});
    Query("DELETE FROM counters WHERE scope = ?1", {scope});
  }

  void SetUses(const Key& key, const std::vector<Key>& used) override {
    const int64_t owner = SequenceOf(key);
    Query("DELETE FROM refs WHERE owner = ?1 AND kind != 'blob'", {owner});
    for (const Key& target : used) AddReference(owner, "", target);
  }

  void SetAttachments(const Key& key, const Attachments& attachments) override {
    const int64_t owner = SequenceOf(key);
    Query("DELETE FROM refs WHERE owner = ?1 AND kind = 'blob'", {owner});
    for (const auto& [label, digest] : attachments)
      AddReference(owner, label, {"blob", "", digest});
  }

  Attachments GetAttachments(const Key& key) override {
    Attachments attachments;
    for (const auto& row : Query("SELECT label, name FROM refs WHERE owner = ?1 AND kind = 'blob'",
                                 {SequenceOf(key)})) {
      attachments.emplace(row[0], row[1]);
    }
    return attachments;
  }

  std::vector<Key> UsersOf(const Key& key) override {
    std::vector<Key> users;
    for (const auto& row :
         Query("SELECT records.kind, records.scope, records.name FROM refs JOIN records ON owner = "
               "sequence WHERE refs.kind = ?1 AND refs.scope = ?2 AND refs.name = ?3 LIMIT 5",
               {key.kind, key.scope, key.name})) {
      users.push_back({row[0], row[1], row[2]});
    }
    return users;
  }

  bool IsAttached(std::string_view digest) override {
    return !UsersOf({"blob", "", std::string(digest)}).empty();
  }

  std::vector<BlobUse> BlobUses() override {
    std::vector<BlobUse> uses;
    for (const auto& row :
         Query("SELECT refs.name, records.kind, records.scope, records.name, label FROM refs JOIN "
               "records ON owner = sequence WHERE refs.kind = 'blob' ORDER BY refs.name, sequence",
               {})) {
      uses.push_back({row[0], {row[1], row[2], row[3]}, row[4]});
    }
    return uses;
  }

  std::vector<std::string> Faults() override {
    std::vector<std::string> faults;
    for (const auto& row : Query("PRAGMA integrity_check(10)", {})) {
      if (row[0] != "ok") faults.push_back("registry.db is damaged: " + row[0]);
    }
    for (const auto& row :
         Query("SELECT user.kind, user.name, user.scope, refs.kind, refs.name FROM refs JOIN "
               "records AS user ON owner = user.sequence LEFT JOIN records AS used ON "
               "(used.kind, used.scope, used.name) = (refs.kind, refs.scope, refs.name) "
               "WHERE refs.kind != 'blob' AND used.sequence IS NULL",
               {})) {
      faults.push_back(absl::StrCat(row[0], " ", row[1], " of ", row[2], " uses ", row[3], " ",
                                    row[4], ", which is gone"));
    }
    return faults;
  }

  int64_t NextNumber(std::string_view kind, std::string_view scope) override {
    return Number(
        Query("INSERT INTO counters VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET last = last + 1 "
              "RETURNING last",
              {kind, scope}));
  }

 private:
  using Rows = std::vector<SqliteConnection::Row>;

  Rows Query(std::string_view sql, std::initializer_list<SqliteConnection::Parameter> parameters) {
    if (!error_.ok()) return {};
    absl::StatusOr<Rows> rows = connection_.Query(sql, parameters);
    Fail(rows.status());
    return std::move(rows).value_or(Rows());
  }

  static int64_t Number(const Rows& rows) { return rows.empty() ? 0 : std::stoll(rows[0][0]); }

  static std::vector<Record> Records(Rows rows) {
    std::vector<Record> records;
    records.reserve(rows.size());
    for (auto& row : rows) {
      records.push_back({std::stoll(row[0]), {row[1], row[2], row[3]}, std::move(row[4])});
    }
    return records;
  }

  // 0, which no record has, if it is missing.
  int64_t SequenceOf(const Key& key) {
    return Number(Query("SELECT sequence FROM records WHERE kind = ?1 AND scope = ?2 AND name = ?3",
                        {key.kind, key.scope, key.name}));
  }

  void AddReference(int64_t owner, std::string_view label, const Key& target) {
    Query("INSERT INTO refs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
          {owner, label, target.kind, target.scope, target.name});
  }

  SqliteConnection& connection_;
  absl::Status error_;
  bool purged_ = false;
};

class SqliteDatabase : public Database {
 public:
  explicit SqliteDatabase(std::unique_ptr<SqliteConnection> connection)
      : connection_(std::move(connection)) {}

  absl::Status Read(Body body) override { return Transact("BEGIN", "ROLLBACK", body); }
  absl::Status Write(Body body) override { return Transact("BEGIN IMMEDIATE", "COMMIT", body); }

 private:
  absl::Status Transact(const char* begin, const char* end, Body body) {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(connection_->Run(begin));
    SqliteTransaction transaction(*connection_);
    absl::Status status = CatchExceptions([&] { return body(transaction); });
    if (!transaction.error().ok()) status = transaction.error();
    if (status.ok()) status = connection_->Run(end);
    if (status.ok() && transaction.purged()) {
      connection_->Run("PRAGMA wal_checkpoint(TRUNCATE)").IgnoreError();
    }
    // After some errors SQLite has rolled back by itself, and this one fails.
    if (!status.ok()) connection_->Run("ROLLBACK").IgnoreError();
    return status;
  }

  std::mutex mutex_;
  std::unique_ptr<SqliteConnection> connection_;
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
