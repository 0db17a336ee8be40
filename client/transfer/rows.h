#pragma once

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

// A source for each value of `parameter`. Files are read here, and uploaded unless they are small.
absl::StatusOr<RowSources> SendRows(Invocation& run, std::string_view parameter,
                                    Labels labels = Labels::kRequired);

// The rows themselves. What was read from a file is said on stderr, and added to the JSON result.
absl::StatusOr<v1::Rows> LoadRows(Invocation& run, const std::string& file_or_dataset,
                                  Labels labels);
absl::StatusOr<v1::Rows> FetchDataset(Invocation& run, const std::string& id);

// Where the batch that starts at row `first` ends: at most `most` rows that fit one message well.
int EndOfBatch(const v1::Rows& rows, int first, int most);

}  // namespace noflip::client
