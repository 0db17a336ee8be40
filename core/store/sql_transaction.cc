#include "core/store/sql_transaction.h"

#include "core/base/status.h"

namespace noflip {
namespace {

using SqlRows = std::vector<SqlConnection::Row>;

std::string Select(std::string_view condition) {
  return absl::StrCat("SELECT sequence, kind, scope, name, body FROM records WHERE ", condition);
}

int64_t Number(const SqlRows& rows) { return rows.empty() ? 0 : std::stoll(rows[0][0]); }

std::vector<Record> Records(SqlRows rows) {
  std::vector<Record> records;
  records.reserve(rows.size());
  for (auto& row : rows) {
    records.push_back({std::stoll(row[0]), {row[1], row[2], row[3]}, std::move(row[4])});
  }
  return records;
}

}  // namespace

absl::Status SqlTransaction::Run(Database::Body body) {
  const absl::Status status = CatchExceptions([&] { return body(*this); });
  return error_.ok() ? status : error_;
}

std::optional<std::string> SqlTransaction::Get(const Key& key) {
  SqlRows rows = Query("SELECT body FROM records WHERE kind = ?1 AND scope = ?2 AND name = ?3",
                       {key.kind, key.scope, key.name});
  if (rows.empty()) return std::nullopt;
  return std::move(rows[0][0]);
}

std::optional<Record> SqlTransaction::GetInAnyScope(std::string_view kind, std::string_view name) {
  std::vector<Record> records = Records(Query(Select("kind = ?1 AND name = ?2"), {kind, name}));
  if (records.empty()) return std::nullopt;
  return std::move(records[0]);
}

std::vector<Record> SqlTransaction::List(std::string_view kind,
                                         std::optional<std::string_view> scope, int64_t before,
                                         int limit) {
  const std::string sql = Select("kind = ?1 AND sequence < ?2 ");
  constexpr std::string_view kOrder = "ORDER BY sequence DESC LIMIT ?3";
  if (!scope) return Records(Query(absl::StrCat(sql, kOrder), {kind, before, limit}));
  return Records(
      Query(absl::StrCat(sql, "AND scope = ?4 ", kOrder), {kind, before, limit, *scope}));
}

std::vector<Record> SqlTransaction::Scan(int64_t after, int limit) {
  return Records(Query(Select("sequence > ?1 ORDER BY sequence LIMIT ?2"), {after, limit}));
}

int SqlTransaction::Count(std::string_view kind, std::string_view scope) {
  return static_cast<int>(
      Number(Query("SELECT count(*) FROM records WHERE kind = ?1 AND scope = ?2", {kind, scope})));
}

int64_t SqlTransaction::SumBytes(std::string_view kind, std::string_view scope) {
  return Number(
      Query("SELECT coalesce(sum(length(body)), 0) FROM records WHERE kind = ?1 AND scope = ?2",
            {kind, scope}));
}

void SqlTransaction::Put(const Key& key, std::string_view body) {
  Execute(
      "INSERT INTO records (kind, scope, name, body) VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT (kind, name, scope) DO UPDATE SET body = excluded.body",
      {key.kind, key.scope, key.name, SqlConnection::Binary{body}});
}

void SqlTransaction::Delete(const Key& key) {
  Execute("DELETE FROM records WHERE kind = ?1 AND scope = ?2 AND name = ?3",
          {key.kind, key.scope, key.name});
}

void SqlTransaction::DeleteAllButNewest(std::string_view kind, std::string_view scope, int keep) {
  needs_scrub_ |= keep == 0;
  Execute(
      "DELETE FROM records WHERE kind = ?1 AND scope = ?2 AND sequence <= (SELECT sequence FROM "
      "records WHERE kind = ?1 AND scope = ?2 ORDER BY sequence DESC LIMIT 1 OFFSET ?3)",
      {kind, scope, keep});
}

void SqlTransaction::DeleteScope(std::string_view scope) {
  needs_scrub_ = true;
  Execute("DELETE FROM records WHERE scope = ?1", {scope});
  Execute("DELETE FROM counters WHERE scope = ?1", {scope});
}

void SqlTransaction::DeleteAllButNewestBytes(std::string_view kind, std::string_view scope,
                                             int64_t bytes) {
  Execute(
      "DELETE FROM records WHERE kind = ?1 AND scope = ?2 AND sequence <= (SELECT max(sequence) "
      "FROM (SELECT sequence, sum(size) OVER (ORDER BY sequence DESC) AS total FROM (SELECT "
      "sequence, length(body) AS size FROM records WHERE kind = ?1 AND scope = ?2) AS sizes) AS "
      "totals WHERE total > ?3)",
      {kind, scope, bytes});
}

void SqlTransaction::MoveScope(std::string_view from, std::string_view to,
                               absl::FunctionRef<std::string(const std::string&)> rename) {
  for (const auto& row : Query("SELECT kind FROM records WHERE scope = ?1 UNION SELECT kind FROM "
                               "counters WHERE scope = ?1",
                               {from})) {
    for (const std::string_view table : {"records", "refs", "counters"}) {
      Execute(absl::StrCat("UPDATE ", table,
                           " SET kind = ?3, scope = ?4 WHERE kind = ?1 AND scope = ?2"),
              {row[0], from, rename(row[0]), to});
    }
  }
}

void SqlTransaction::SetUses(const Key& key, const std::vector<Key>& used) {
  const int64_t owner = SequenceOf(key);
  Execute("DELETE FROM refs WHERE owner = ?1 AND kind != 'blob'", {owner});
  for (const Key& target : used) AddReference(owner, "", target);
}

void SqlTransaction::SetAttachments(const Key& key, const Attachments& attachments) {
  const int64_t owner = SequenceOf(key);
  Execute("DELETE FROM refs WHERE owner = ?1 AND kind = 'blob'", {owner});
  for (const auto& [label, digest] : attachments) AddReference(owner, label, {"blob", "", digest});
}

Attachments SqlTransaction::GetAttachments(const Key& key) {
  Attachments attachments;
  for (const auto& row : Query("SELECT label, name FROM refs WHERE owner = ?1 AND kind = 'blob'",
                               {SequenceOf(key)})) {
    attachments.emplace(row[0], row[1]);
  }
  return attachments;
}

std::vector<Key> SqlTransaction::UsersOf(const Key& key) {
  std::vector<Key> users;
  for (const auto& row :
       Query("SELECT records.kind, records.scope, records.name FROM refs JOIN records ON owner = "
             "sequence WHERE refs.kind = ?1 AND refs.scope = ?2 AND refs.name = ?3 LIMIT 5",
             {key.kind, key.scope, key.name})) {
    users.push_back({row[0], row[1], row[2]});
  }
  return users;
}

bool SqlTransaction::IsAttached(std::string_view digest) {
  return !UsersOf({"blob", "", std::string(digest)}).empty();
}

std::vector<BlobUse> SqlTransaction::BlobUses() {
  std::vector<BlobUse> uses;
  for (const auto& row :
       Query("SELECT refs.name, records.kind, records.scope, records.name, label FROM refs JOIN "
             "records ON owner = sequence WHERE refs.kind = 'blob' ORDER BY refs.name, sequence",
             {})) {
    uses.push_back({row[0], {row[1], row[2], row[3]}, row[4]});
  }
  return uses;
}

std::map<Key, std::vector<Key>> SqlTransaction::Uses() {
  std::map<Key, std::vector<Key>> uses;
  for (const auto& row :
       Query("SELECT records.kind, records.scope, records.name, refs.kind, refs.scope, refs.name "
             "FROM refs JOIN records ON owner = sequence WHERE refs.kind != 'blob'",
             {})) {
    uses[{row[0], row[1], row[2]}].push_back({row[3], row[4], row[5]});
  }
  return uses;
}

std::vector<std::string> SqlTransaction::Faults() {
  std::vector<std::string> faults;
  for (const auto& row :
       Query("SELECT needy.kind, needy.name, needy.scope, refs.kind, refs.name FROM refs JOIN "
             "records AS needy ON owner = needy.sequence LEFT JOIN records AS used ON "
             "(used.kind, used.scope, used.name) = (refs.kind, refs.scope, refs.name) "
             "WHERE refs.kind != 'blob' AND used.sequence IS NULL",
             {})) {
    faults.push_back(absl::StrCat(row[0], " ", row[1], " of ", row[2], " uses ", row[3], " ",
                                  row[4], ", which is gone"));
  }
  return faults;
}

int64_t SqlTransaction::NextNumber(std::string_view kind, std::string_view scope) {
  return Number(
      Query("INSERT INTO counters VALUES (?1, ?2, 1) ON CONFLICT (kind, scope) DO UPDATE SET "
            "last = counters.last + 1 RETURNING last",
            {kind, scope}));
}

std::vector<Counter> SqlTransaction::Counters() {
  std::vector<Counter> counters;
  for (const auto& row : Query("SELECT kind, scope, last FROM counters", {})) {
    counters.push_back({row[0], row[1], std::stoll(row[2])});
  }
  return counters;
}

void SqlTransaction::SetCounter(const Counter& counter) {
  Execute(
      "INSERT INTO counters VALUES (?1, ?2, ?3) ON CONFLICT (kind, scope) DO UPDATE SET "
      "last = excluded.last",
      {counter.kind, counter.scope, counter.last});
}

SqlRows SqlTransaction::Query(std::string_view sql, SqlConnection::Parameters parameters) {
  if (!error_.ok()) return {};
  absl::StatusOr<SqlRows> rows = connection_.Query(sql, parameters);
  Fail(rows.status());
  return std::move(rows).value_or(SqlRows());
}

void SqlTransaction::Execute(std::string_view sql, SqlConnection::Parameters parameters) {
  if (error_.ok()) Fail(connection_.Execute(sql, parameters));
}

int64_t SqlTransaction::SequenceOf(const Key& key) {
  return Number(Query("SELECT sequence FROM records WHERE kind = ?1 AND scope = ?2 AND name = ?3",
                      {key.kind, key.scope, key.name}));
}

void SqlTransaction::AddReference(int64_t owner, std::string_view label, const Key& target) {
  Execute("INSERT INTO refs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
          {owner, label, target.kind, target.scope, target.name});
}

}  // namespace noflip
