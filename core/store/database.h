#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace noflip {

// The primary key of a record, such as {"release", "intents", "r3"}.
struct Key {
  std::string kind;
  std::string scope;  // The model that it belongs to, if any.
  std::string name;

  friend auto operator<=>(const Key&, const Key&) = default;
};

struct Record {
  int64_t sequence = 0;  // Rises in the order in which records were first put.
  Key key;
  std::string body;
};

// A record's blobs: their digests, by name.
using Attachments = std::map<std::string, std::string, std::less<>>;

// A reference from a record to a blob.
struct BlobUse {
  std::string digest;
  Key owner;
  std::string name;
};

struct Counter {
  std::string kind;
  std::string scope;
  int64_t last = 0;
};

// The interface that the registry needs from a database: records, the references between them, and
// counters. A Database creates it and lends it to the body of one transaction.
//
// Errors are sticky, so that no call needs a check. After the first error, reads find nothing and
// writes do nothing, and the transaction rolls back with that error whatever its body returns.
class Transaction {
 public:
  virtual ~Transaction() = default;

  virtual std::optional<std::string> Get(const Key& key) = 0;
  // Use this only for the kinds whose names are unique across scopes.
  virtual std::optional<Record> GetInAnyScope(std::string_view kind, std::string_view name) = 0;
  // Returns up to `limit` records with a sequence below `before`, newest first. Without a scope, it
  // searches all scopes.
  virtual std::vector<Record> List(std::string_view kind, std::optional<std::string_view> scope,
                                   int64_t before, int limit) = 0;
  // Returns up to `limit` records of any kind with a sequence above `after`, oldest first.
  virtual std::vector<Record> Scan(int64_t after, int limit) = 0;
  virtual int Count(std::string_view kind, std::string_view scope) = 0;
  virtual int64_t SumBytes(std::string_view kind, std::string_view scope) = 0;

  virtual void Put(const Key& key, std::string_view body) = 0;
  // Each of these also removes the references that the deleted records hold.
  virtual void Delete(const Key& key) = 0;
  virtual void DeleteAllButNewest(std::string_view kind, std::string_view scope, int keep) = 0;
  virtual void DeleteScope(std::string_view scope) = 0;
  // Keeps the newest records that have at most `bytes` together.
  virtual void DeleteAllButNewestBytes(std::string_view kind, std::string_view scope,
                                       int64_t bytes) = 0;
  // Asks the commit to wipe deleted data from the write-ahead log too, if the database can.
  virtual void Scrub() = 0;

  // Moves a scope's records and counters, and the references to them, to an unused scope. `rename`
  // maps each old kind to its new one.
  virtual void MoveScope(std::string_view from, std::string_view to,
                         absl::FunctionRef<std::string(const std::string&)> rename) = 0;

  // These two replace the references from a record to other records, and to blobs.
  virtual void SetUses(const Key& key, const std::vector<Key>& used) = 0;
  virtual void SetAttachments(const Key& key, const Attachments& attachments) = 0;
  virtual Attachments GetAttachments(const Key& key) = 0;
  // Returns a few of the records that refer to `key`. The result is empty only if none does.
  virtual std::vector<Key> UsersOf(const Key& key) = 0;
  virtual bool IsAttached(std::string_view digest) = 0;
  // Returns every attachment of every record, ordered by digest.
  virtual std::vector<BlobUse> BlobUses() = 0;
  // Maps each record to the records that it refers to.
  virtual std::map<Key, std::vector<Key>> Uses() = 0;
  // Checks the database for corruption and dangling references, and returns a sentence for each.
  virtual std::vector<std::string> Faults() = 0;

  // Returns 1, 2, 3 and so on, counting separately for each kind and scope.
  virtual int64_t NextNumber(std::string_view kind, std::string_view scope) = 0;
  virtual std::vector<Counter> Counters() = 0;
  virtual void SetCounter(const Counter& counter) = 0;

  virtual void Fail(absl::Status error) = 0;
};

// Runs serializable transactions. The Registry owns it. Thread-safe. The body of a transaction must
// not start another.
class Database {
 public:
  using Body = absl::FunctionRef<absl::Status(Transaction&)>;

  virtual ~Database() = default;

  virtual absl::Status Read(Body body) = 0;
  // Commits if `body` returns OK. What it has committed survives a power loss.
  virtual absl::Status Write(Body body) = 0;

  // The number of transactions that have failed because the database was unreachable.
  virtual int64_t outages() const { return 0; }
};

}  // namespace noflip
