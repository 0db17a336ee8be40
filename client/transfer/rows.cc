#include "client/transfer/rows.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/cli/flags.h"
#include "client/rpc/methods.h"
#include "client/transfer/row_summary.h"
#include "core/base/text_pair.h"
#include "core/data/row_file.h"

namespace noflip::client {
namespace {

// The most bytes of rows that one list of sources sends inline. A request has at most three such
// lists, and gRPC's usual limit on a message is 4 MB.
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

v1::Rows AsMessage(std::vector<FileRow> rows) {
  v1::Rows message;
  for (FileRow& row : rows) {
    v1::Row& added = *message.add_rows();
    added.set_id(std::move(row.id));
    const auto [text, text_pair] = SplitPair(row.text);
    added.set_text(text);
    added.set_text_pair(text_pair);
    added.set_label(std::move(row.label));
    added.set_stale_label(std::move(row.stale_label));
    if (row.changed.has_value()) added.set_changed(*row.changed);
  }
  return message;
}

}  // namespace

Parameters TextFlags() {
  return {
      Flag("--text-column", "NAME", "The files' text column, by name or number"),
      Flag("--encoding", "NAME", "The files' encoding, such as windows-1252; by default UTF-8")};
}

Parameters ColumnFlags() {
  Parameters flags = TextFlags();
  flags.insert(flags.begin() + 1,
               {Flag("--label-column", "NAME", "The files' label column, by name or number"),
                Switch("--literal-labels", "Take NA, -1, a|b and the like as labels")});
  return flags;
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

absl::StatusOr<v1::RowSource> SendTextOrFile(Invocation& run) {
  if (run.arguments().Has("--file")) {
    ASSIGN_OR_RETURN(const RowSources sources, SendRows(run, "--file"));
    return sources[0];
  }
  v1::RowSource source;
  *source.mutable_rows() = TypedRow(run.arguments());
  return source;
}

absl::StatusOr<v1::Rows> LoadRows(Invocation& run, const std::string& file_or_dataset,
                                  Labels labels) {
  if (IsDatasetId(file_or_dataset)) return FetchDataset(run, file_or_dataset);
  const Arguments& arguments = run.arguments();
  const RowFormat format{.labels = labels,
                         .text_column = arguments.Text("--text-column"),
                         .label_column = arguments.Text("--label-column"),
                         .encoding = arguments.Text("--encoding"),
                         .literal_labels = arguments.Has("--literal-labels")};
  ASSIGN_OR_RETURN(FileRows file, ReadRowFile(file_or_dataset, format));
  Note(DescribeSummary(file.summary));
  if (file.warns_of_missing_values)
    file.warnings.back() += "; if that is a label, give --literal-labels";
  std::ranges::for_each(file.warnings, Warn);
  run.AddFileRead(SummaryAsJson(file.summary));
  return AsMessage(std::move(file.rows));
}

absl::StatusOr<v1::Rows> FetchDataset(Invocation& run, const std::string& id) {
  v1::ListRowsRequest request;
  request.set_dataset(id);
  ASSIGN_OR_RETURN(v1::ListRowsResponse all, run.List(kListRows, request));
  v1::Rows rows;
  rows.mutable_rows()->Swap(all.mutable_rows());
  return rows;
}

int EndOfBatch(const v1::Rows& rows, int first, int max_rows) {
  int end = first;
  for (size_t bytes = 0; end < rows.rows_size() && end - first < max_rows; ++end) {
    bytes += rows.rows(end).ByteSizeLong() + 4;
    if (bytes > kMessageBytes && end > first) break;
  }
  return end;
}

}  // namespace noflip::client
