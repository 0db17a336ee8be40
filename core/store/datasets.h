#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/store/paging.h"
#include "core/store/registry.h"
#include "core/store/rows.h"
#include "noflip/store/v1/stored.pb.h"

namespace noflip {

// Rows that are written as a blob, ready to become a dataset.
struct WrittenRows {
  v1::Dataset dataset;  // Its counts and digest. No rows where there were none.
  HeldBlobs blob;
};

absl::StatusOr<WrittenRows> WriteRows(Registry& registry, std::span<const v1::Row> rows);

// The id of the model's derived dataset with these rows, which is added if there is none. Empty for
// no rows.
std::string AddDerivedDataset(Catalog& catalog, std::string_view model, const WrittenRows& rows,
                              std::string_view description, std::string_view caller);

// An empty id gives no rows.
absl::StatusOr<Rows> ReadDataset(Registry& registry, std::string_view id);

// The rows of all `sources` in order, after CheckRows on each, and if `labelled`, ReadTrees.
// Errors name the source.
absl::StatusOr<Rows> ReadSources(Registry& registry, std::string_view model,
                                 const google::protobuf::RepeatedPtrField<v1::RowSource>& sources,
                                 bool labelled);

// Gives `take` the rows of one page of a dataset's blob, with their indexes, until it says that one
// does not fit. Returns the next page's token, which holds a place in the blob, so that no page
// reads the rows before it.
absl::StatusOr<std::string> VisitPageOfRows(
    Blobs& blobs, const std::string& digest, const Page& page,
    absl::FunctionRef<bool(int64_t index, const v1::Row&)> take);

absl::StatusOr<v1::Dataset> CreateDataset(Registry& registry, const Call& call,
                                          const v1::CreateDatasetRequest& request);

}  // namespace noflip
