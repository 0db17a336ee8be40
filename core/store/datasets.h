#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/store/paging.h"
#include "core/store/registry.h"
#include "core/store/rows.h"
#include "noflip/store/v1/stored.pb.h"

namespace noflip {

// Rows that have been written to a blob, but not yet recorded as a dataset.
struct WrittenRows {
  v1::Dataset dataset;  // Only the counts and the digest are set, and none for no rows.
  HeldBlobs blob;
};

absl::StatusOr<WrittenRows> WriteRows(Registry& registry, std::span<const v1::Row> rows);

// Returns the id of the model's derived dataset with these rows, and adds the dataset if it is new.
// A derived dataset is one that a job made. The id is empty if there are no rows.
std::string AddDerivedDataset(Catalog& catalog, std::string_view model, const WrittenRows& rows,
                              std::string_view description, std::string_view caller);

// An empty id gives no rows.
absl::StatusOr<Rows> ReadDataset(Registry& registry, std::string_view id);

// Reads and concatenates the rows of all `sources`. Each source goes through CheckRows and, if
// `labelled`, through CanonicalizeAnswers. Errors name the source.
absl::StatusOr<Rows> ReadSources(Registry& registry, std::string_view model,
                                 const google::protobuf::RepeatedPtrField<v1::RowSource>& sources,
                                 bool labelled);

// Passes the rows of one page of a dataset to `take`, with their indexes, until the page is full or
// `take` returns false. Returns the token of the next page. The token holds a byte offset, so that
// a page need not read the rows before it.
absl::StatusOr<std::string> VisitPageOfRows(
    Blobs& blobs, const std::string& digest, const Page& page,
    absl::FunctionRef<bool(int64_t index, const v1::Row&)> take);

absl::StatusOr<v1::Dataset> CreateDataset(Registry& registry, const Call& call,
                                          const v1::CreateDatasetRequest& request);

}  // namespace noflip
