#include "core/store/collected_rows.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/log/log.h"
#include "core/base/hash.h"

namespace noflip {
namespace {

using store::v1::CollectedRow;

constexpr int kCollectedRowsPerPage = 200;  // Keeps each transaction short.
// With this bound, the requests of 10,000 texts fit in an int.
constexpr int kMaxRepeats = 199'999;

// Returns the number of bytes that it wrote.
int64_t PutCollected(Catalog& catalog, std::string_view kind, std::string_view model,
                     std::span<const v1::Row> rows, CollectedRow stored) {
  Transaction& records = catalog.records();
  *stored.mutable_time() = Now();
  // A request text that comes many times is written once, in the place of its last time.
  absl::flat_hash_map<std::string_view, int> left;
  for (const v1::Row& row : rows) ++left[row.text()];
  const absl::flat_hash_map<std::string_view, int> times = left;
  int64_t bytes = 0;
  for (const v1::Row& row : rows) {
    if (--left[row.text()] > 0) continue;
    stored.set_id(row.id());
    stored.set_text(row.text());
    stored.set_label(row.label());
    const Key key{std::string(kind), std::string(model), Sha256Hex(row.text()).substr(0, 32)};
    if (kind == kTrafficKind) {
      const std::optional<std::string> earlier = records.Get(key);
      CollectedRow before;
      if (earlier) catalog.Parse(*earlier, before);
      stored.set_repeats(
          std::min(kMaxRepeats, before.repeats() + times.at(row.text()) - (earlier ? 0 : 1)));
    }
    const std::string body = stored.SerializeAsString();
    records.Delete(key);
    records.Put(key, body);
    bytes += std::ssize(body);
  }
  return bytes;
}

// Visits the records a page at a time, newest first. `visit` is called outside any transaction.
absl::Status VisitPages(Registry& registry, std::string_view kind, std::string_view model,
                        absl::FunctionRef<absl::Status(const std::vector<Record>&)> visit,
                        int most = INT_MAX) {
  for (int64_t before = INT64_MAX; most > 0; most -= kCollectedRowsPerPage) {
    ASSIGN_OR_RETURN(const std::vector<Record> page,
                     registry.Read([&](Catalog& catalog) -> absl::StatusOr<std::vector<Record>> {
                       return catalog.records().List(kind, model, before,
                                                     std::min(most, kCollectedRowsPerPage));
                     }));
    if (page.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(visit(page));
    before = page.back().sequence;
  }
  return absl::OkStatus();
}

absl::Status ParseCollected(const Record& record, google::protobuf::Message& row) {
  if (row.ParseFromString(record.body)) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("the registry holds a malformed row of ", record.key.kind));
}

}  // namespace

void KeepFeedback(Catalog& catalog, std::string_view model, std::span<const v1::Row> rows,
                  const CollectedRow& origin) {
  Transaction& records = catalog.records();
  const int64_t written = PutCollected(catalog, kFeedbackKind, model, rows, origin);
  const int count = records.Count(kFeedbackKind, model);

  // Summing the rows' sizes is slow, so a running upper bound is stored, and the true sum is only
  // taken once that bound passes the limit.
  const Key bound_key{std::string(kFeedbackBytesKind), std::string(model), ""};
  const std::optional<std::string> before = records.Get(bound_key);
  int64_t bound = before ? std::stoll(*before) + written : INT64_MAX;
  if (bound > kMaxFeedbackBytes) bound = records.SumBytes(kFeedbackKind, model);
  const bool too_large = bound > kMaxFeedbackBytes;
  if (too_large) {
    // Trimming to 90% of the limit keeps the next write from having to sum again.
    bound = kMaxFeedbackBytes / 10 * 9;
    records.DeleteAllButNewestBytes(kFeedbackKind, model, bound);
  }
  records.Put(bound_key, absl::StrCat(bound));
  if (!too_large && count <= kMaxFeedbackRows) return;
  records.DeleteAllButNewest(kFeedbackKind, model, kMaxFeedbackRows);
  LOG(INFO) << "deleting the " << count - records.Count(kFeedbackKind, model)
            << " oldest rows of the feedback of " << model
            << ", which is past 100,000 rows or 64 MiB";
}

void KeepRequestTexts(Catalog& catalog, const v1::Model& model, std::span<const v1::Row> rows) {
  PutCollected(catalog, kTrafficKind, model.name(), rows, {});
  catalog.records().DeleteAllButNewest(kTrafficKind, model.name(), model.keep_texts());
}

absl::StatusOr<Rows> ReadCollectedRows(Registry& registry, std::string_view kind,
                                       std::string_view model) {
  Rows rows;
  RETURN_IF_ERROR(VisitPages(registry, kind, model, [&](const std::vector<Record>& page) {
    for (const Record& record : page) {
      RETURN_IF_ERROR(ParseCollected(record, rows.emplace_back()));
      rows.back().DiscardUnknownFields();
    }
    return absl::OkStatus();
  }));
  std::ranges::reverse(rows);
  return rows;
}

absl::StatusOr<std::vector<KeptText>> ReadKeptTexts(Registry& registry, std::string_view model,
                                                    int most) {
  std::vector<KeptText> texts;
  const auto take = [&](const std::vector<Record>& page) {
    for (const Record& record : page) {
      CollectedRow row;
      RETURN_IF_ERROR(ParseCollected(record, row));
      texts.push_back({row.text(), 1 + row.repeats()});
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(VisitPages(registry, kTrafficKind, model, take, most));
  return texts;
}

absl::StatusOr<int> EraseCollectedRows(Registry& registry, std::string_view kind,
                                       std::string_view model,
                                       absl::FunctionRef<bool(const CollectedRow&)> due) {
  int erased = 0;
  RETURN_IF_ERROR(VisitPages(registry, kind, model, [&](const std::vector<Record>& page) {
    std::vector<const Record*> to_erase;
    for (const Record& record : page) {
      CollectedRow row;
      RETURN_IF_ERROR(ParseCollected(record, row));
      if (due(row)) to_erase.push_back(&record);
    }
    if (to_erase.empty()) return absl::OkStatus();
    erased += static_cast<int>(to_erase.size());
    return registry.WriteUrgently([&](Catalog& catalog) {
      for (const Record* record : to_erase) {
        // The text may have come again since the page was read.
        if (catalog.records().Get(record->key) == record->body)
          catalog.records().Delete(record->key);
      }
      catalog.records().Scrub();
      return absl::OkStatus();
    });
  }));
  return erased;
}

}  // namespace noflip
