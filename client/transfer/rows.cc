#include "client/transfer/rows.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/rpc/methods.h"
#include "core/data/row_file.h"

namespace noflip::client {
namespace {

// A request has at most two lists of sources, and gRPC's usual limit is 4 MB.
constexpr size_t kMessageBytes = 1 << 20;

bool IsDatasetId(std::string_view word) {
  return word.size() > 1 && word[0] == 'd' &&
         std::ranges::all_of(word.substr(1), absl::ascii_isdigit);
}

absl::StatusOr<v1::Upload> Upload(Connection& server, const v1::Rows& rows) {
  int next = 0;
  return server.Send(kUploadRows, [&](v1::UploadRowsRequest& request) {
    const int end = EndOfBatch(rows, next, rows.rows_size());
    for (; next < end; ++next) *request.add_rows() = rows.rows(next);
    return !request.rows().empty();
  });
}

}  // namespace

Parameters ColumnFlags() {
  return {Flag("--text-column", "NAME", "The files' text column, by name or number"),
          Flag("--label-column", "NAME", "The files' label column, by name or number")};
}

absl::StatusOr<RowSources> SendRows(Invocation& run, std::string_view parameter, Labels labels) {
  RowSources sources;
  size_t room = kMessageBytes;
  for (const std::string& name : run.arguments().All(parameter)) {
    v1::RowSource& source = *sources.Add();
    source.set_name(RowFileName(name));
    if (IsDatasetId(name)) {
      source.set_dataset(name);
      continue;
    }
    ASSIGN_OR_RETURN(v1::Rows rows, LoadRows(run, name, labels));
    if (const size_t size = rows.ByteSizeLong(); size <= room) {
      room -= size;
      *source.mutable_rows() = std::move(rows);
      continue;
    }
    const absl::StatusOr<v1::Upload> upload = Upload(run.server(), rows);
    RETURN_IF_ERROR(About(source.name(), upload.status()));
    source.set_upload(upload->id());
  }
  return sources;
}

absl::StatusOr<v1::Rows> LoadRows(Invocation& run, const std::string& file_or_dataset,
                                  Labels labels) {
  if (IsDatasetId(file_or_dataset)) return FetchDataset(run, file_or_dataset);
  const RowFormat format{.labels = labels,
                         .text_column = run.arguments().Text("--text-column"),
                         .label_column = run.arguments().Text("--label-column")};
  Warnings warnings;
  absl::StatusOr<v1::Rows> rows = ReadRowFile(file_or_dataset, format, warnings);
  std::ranges::for_each(warnings, Warn);
  return rows;
}

absl::StatusOr<v1::Rows> FetchDataset(Invocation& run, const std::string& id) {
  v1::ListRowsRequest request;
  request.set_dataset(id);
  ASSIGN_OR_RETURN(v1::ListRowsResponse all, run.List(kListRows, request));
  v1::Rows rows;
  rows.mutable_rows()->Swap(all.mutable_rows());
  return rows;
}

int EndOfBatch(const v1::Rows& rows, int first, int most) {
  int end = first;
  for (size_t bytes = 0; end < rows.rows_size() && end - first < most; ++end) {
    bytes += rows.rows(end).ByteSizeLong() + 4;
    if (bytes > kMessageBytes && end > first) break;
  }
  return end;
}

}  // namespace noflip::client
