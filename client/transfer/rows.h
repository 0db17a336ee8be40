#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "client/cli/invocation.h"
#include "core/data/row_format.h"
#include "noflip/v1/dataset.pb.h"

// Wherever a command takes rows, it takes a file, "-" for standard input, or a dataset's id.
namespace noflip::client {

using Labels = RowFormat::Labels;
using RowSources = google::protobuf::RepeatedPtrField<v1::RowSource>;

// The flags that say how files are read, which the functions below obey. A command that reads no
// labels takes only TextFlags.
Parameters TextFlags();
Parameters ColumnFlags();

// Returns a source for each value of `parameter`. Files are read here; small ones go into the
// request, and larger ones are uploaded first.
absl::StatusOr<RowSources> SendRows(Invocation& run, std::string_view parameter,
                                    Labels labels = Labels::kRequired);

// Returns the source for TextOrFile.
absl::StatusOr<v1::RowSource> SendTextOrFile(Invocation& run);

// Returns the rows of a file or dataset. A summary of a file goes to stderr and into the JSON
// result.
absl::StatusOr<v1::Rows> LoadRows(Invocation& run, const std::string& file_or_dataset,
                                  Labels labels);
absl::StatusOr<v1::Rows> FetchDataset(Invocation& run, const std::string& id);

// Returns the end of the batch that starts at row `first`. A batch has at most `max_rows` rows and,
// unless one row is larger, 1 MiB.
int EndOfBatch(const v1::Rows& rows, int first, int max_rows);

// Adds the warnings of one batch's reply to those of the whole command, without repeats.
template <typename Reply>
void MergeWarnings(const Reply& batch, Reply& all) {
  for (const std::string& warning : batch.warnings()) {
    if (std::ranges::count(all.warnings(), warning) == 0) all.add_warnings(warning);
  }
}

}  // namespace noflip::client
