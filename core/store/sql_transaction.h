#pragma once

#include "core/store/database.h"
#include "core/store/sql_connection.h"

namespace noflip {

// Implements Transaction on the tables `records`, `refs` and `counters`, in the SQL that SQLite and
// PostgreSQL share. The caller begins and ends the transaction. In `refs`, an attachment has the
// kind 'blob', its digest as the name, and its own name as the label.
class SqlTransaction : public Transaction {
 public:
  explicit SqlTransaction(SqlConnection& connection) : connection_(connection) {}

  // Runs `body`. Returns the first database error if there was one, and else the body's result.
  absl::Status Run(Database::Body body);
  const absl::Status& error() const { return error_; }
  // Whether the transaction deleted data that must also be wiped from the log, such as texts.
  bool needs_scrub() const { return needs_scrub_; }

  std::optional<std::string> Get(const Key& key) override;
  std::optional<Record> GetInAnyScope(std::string_view kind, std::string_view name) override;
  std::vector<Record> List(std::string_view kind, std::optional<std::string_view> scope,
                           int64_t before, int limit) override;
  std::vector<Record> Scan(int64_t after, int limit) override;
  int Count(std::string_view kind, std::string_view scope) override;
  int64_t SumBytes(std::string_view kind, std::string_view scope) override;

  void Put(const Key& key, std::string_view body) override;
  void Delete(const Key& key) override;
  void DeleteAllButNewest(std::string_view kind, std::string_view scope, int keep) override;
  void DeleteScope(std::string_view scope) override;
  void DeleteAllButNewestBytes(std::string_view kind, std::string_view scope,
                               int64_t bytes) override;
  void Scrub() override { needs_scrub_ = true; }
  void MoveScope(std::string_view from, std::string_view to,
                 absl::FunctionRef<std::string(const std::string&)> rename) override;

  void SetUses(const Key& key, const std::vector<Key>& used) override;
  void SetAttachments(const Key& key, const Attachments& attachments) override;
  Attachments GetAttachments(const Key& key) override;
  std::vector<Key> UsersOf(const Key& key) override;
  bool IsAttached(std::string_view digest) override;
  std::vector<BlobUse> BlobUses() override;
  std::map<Key, std::vector<Key>> Uses() override;
  std::vector<std::string> Faults() override;

  int64_t NextNumber(std::string_view kind, std::string_view scope) override;
  std::vector<Counter> Counters() override;
  void SetCounter(const Counter& counter) override;

  void Fail(absl::Status error) override { error_.Update(std::move(error)); }

 protected:
  std::vector<SqlConnection::Row> Query(std::string_view sql, SqlConnection::Parameters parameters);

 private:
  void Execute(std::string_view sql, SqlConnection::Parameters parameters);
  // Returns 0, which no record has, if the record is missing.
  int64_t SequenceOf(const Key& key);
  void AddReference(int64_t owner, std::string_view label, const Key& target);

  SqlConnection& connection_;
  absl::Status error_;
  bool needs_scrub_ = false;
};

}  // namespace noflip
