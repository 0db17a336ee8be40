#include "core/predict/adjustment_cache.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace noflip {
namespace {

// The sizes of the samples decide answers, so they are part of the stored format. A fix needs only
// the centre of the states and their usual distances, and must be quick.
constexpr size_t kRowsForFixes = 128;
constexpr size_t kTrainRowsForScope = 1000;
constexpr size_t kDevRowsForScope = 500;
// Every entry counts as at least this much, which keeps a cache's list short.
constexpr size_t kMinEntryBytes = 256 << 10;

size_t BytesOf(const ReferenceStates& reference) { return reference.states.bytes(); }
size_t BytesOf(const Scope& scope) { return scope.bytes(); }
size_t BytesOf(const Fixes& fixes) { return fixes.bytes(); }
size_t BytesOf(const Rows& rows) {
  size_t bytes = 0;
  for (const v1::Row& row : rows) bytes += row.ByteSizeLong();
  return bytes;
}

template <typename Value, typename Make>
absl::StatusOr<std::shared_ptr<const Value>> Cached(SharedCache<Value>& cache,
                                                    const std::string& id, const Make& make) {
  using Pointer = std::shared_ptr<const Value>;
  ASSIGN_OR_RETURN(Pointer found, cache.FindOrBuild(id, [&]() -> absl::StatusOr<Pointer> {
    ASSIGN_OR_RETURN(Value made, make());
    return std::make_shared<const Value>(std::move(made));
  }));
  cache.Retain(id, found, std::max(kMinEntryBytes, BytesOf(*found)));
  return found;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Rows>> AdjustmentCache::Sample(const std::string& blob,
                                                                    size_t most,
                                                                    const std::string& except) {
  return Cached(
      samples_, absl::StrCat(blob, ":", most, ":", except), [&]() -> absl::StatusOr<Rows> {
        if (blob.empty()) return Rows();
        const absl::StatusOr<Bytes> bytes = blobs_.Get(blob);
        RETURN_IF_ERROR(About("its fixes and its scope are fitted to its rows", bytes.status()));
        ASSIGN_OR_RETURN(Rows rows, DecodeRows(*bytes));
        std::erase_if(rows, [&](const v1::Row& row) { return row.label() == except; });
        // In this order, each label gets its share of the sample.
        std::ranges::stable_sort(rows, {}, &v1::Row::label);
        Rows sample(std::min(most, rows.size()));
        for (size_t i = 0; i < sample.size(); ++i)
          sample[i] = std::move(rows[i * rows.size() / sample.size()]);
        return sample;
      });
}

absl::StatusOr<Scope> AdjustmentCache::FitScope(const Predictor& model,
                                                const Adjustments& adjustments) {
  if (!adjustments.keep_in_scope) return Scope();
  const std::string& fallback = adjustments.fallback_label;
  ASSIGN_OR_RETURN(const auto train, Sample(adjustments.rows.train, kTrainRowsForScope, fallback));
  ASSIGN_OR_RETURN(const auto dev, Sample(adjustments.rows.dev, kDevRowsForScope, fallback));
  return Scope::Fit(model, *train, *dev, *adjustments.keep_in_scope);
}

absl::StatusOr<Fixes> AdjustmentCache::FitFixes(const Predictor& model, const WeightsKey& key,
                                                const Scope& scope) {
  const Adjustments& adjustments = key.adjustments();
  if (adjustments.fixes.empty()) return Fixes();
  const std::string& train = adjustments.rows.train;
  ASSIGN_OR_RETURN(const auto reference,
                   Cached(references_, key.WithoutGuard().content_id() + train,
                          [&]() -> absl::StatusOr<ReferenceStates> {
                            ASSIGN_OR_RETURN(const auto rows, Sample(train, kRowsForFixes, ""));
                            return ReferenceStates::Of(model, *rows);
                          }));
  return Fixes::Fit(model, *reference, adjustments.fixes, adjustments.min_score,
                    [&](const Answer& answer) {
                      return answer.score >= adjustments.min_score && scope.Contains(answer);
                    });
}

absl::StatusOr<std::shared_ptr<const AdjustedPredictor>> AdjustmentCache::Adjust(
    const PredictorPtr& model, const WeightsKey& key) {
  using Pointer = std::shared_ptr<const AdjustedPredictor>;
  return predictors_.FindOrBuild(key.content_id(), [&]() -> absl::StatusOr<Pointer> {
    const Adjustments& adjustments = key.adjustments();
    const std::string scope_id = absl::StrFormat(
        "%s:%s:%s:%.17g:%s", key.Unadjusted().content_id(), adjustments.rows.train,
        adjustments.rows.dev, adjustments.keep_in_scope.value_or(0), adjustments.fallback_label);
    ASSIGN_OR_RETURN(const auto scope,
                     Cached(scopes_, scope_id, [&] { return FitScope(*model, adjustments); }));
    ASSIGN_OR_RETURN(const auto fixes, Cached(fixes_, key.content_id(),
                                              [&] { return FitFixes(*model, key, *scope); }));
    return std::make_shared<const AdjustedPredictor>(model, adjustments, scope, fixes);
  });
}

}  // namespace noflip
