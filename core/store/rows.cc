#include "core/store/rows.h"

#include <iterator>
#include <set>

#include "absl/strings/ascii.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/text_pair.h"
#include "core/data/answer.h"

namespace noflip {

absl::Status CheckRow(const v1::Row& row) {
  if (row.text().size() > kMaxTextBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the text has ", row.text().size(), " bytes; the limit is 256 KiB"));
  }
  if (std::max(row.label().size(), row.stale_label().size()) > kMaxLabelBytes ||
      row.id().size() > 256) {
    return absl::InvalidArgumentError("a label has at most 4,096 bytes, and an id at most 256");
  }
  return absl::OkStatus();
}

absl::Status CheckRowsSize(size_t rows, size_t bytes) {
  if (rows <= kMaxRows && bytes <= kMaxRowsBytes) return absl::OkStatus();
  return absl::InvalidArgumentError("a set of rows has at most 5,000,000 rows and 1 GiB");
}

absl::Status CanonicalizeAnswers(std::span<v1::Row> rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    v1::Row& row = rows[i];
    absl::StatusOr<std::string> plain = NormalizeAnswer(row.text(), row.label());
    if (!plain.ok()) return About(absl::StrCat("row ", i + 1), plain.status());
    row.set_label(*std::move(plain));
    row.set_stale_label(NormalizeAnswer(row.text(), row.stale_label()).value_or(row.stale_label()));
  }
  return absl::OkStatus();
}

absl::Status CheckRows(std::span<const v1::Row> rows, bool labelled) {
  if (rows.empty()) return absl::InvalidArgumentError("there are no rows");
  for (size_t i = 0; i < rows.size(); ++i) {
    absl::Status status = CheckRow(rows[i]);
    if (absl::StripAsciiWhitespace(SplitPair(rows[i].text()).first).empty()) {
      status = absl::InvalidArgumentError("the text is empty");
    } else if (labelled && rows[i].label().empty()) {
      status = absl::InvalidArgumentError(
          absl::StrCat(Quoted(rows[i].text()), " has no label, and this needs labelled rows"));
    }
    if (!status.ok()) return About(absl::StrCat("row ", i + 1), status);
  }
  return absl::OkStatus();
}

Bytes EncodeRows(std::span<const v1::Row> rows) {
  std::string bytes;
  v1::Rows one;
  v1::Row& slot = *one.add_rows();
  for (const v1::Row& row : rows) {
    slot = row;
    bytes += one.SerializeAsString();
  }
  return Bytes(std::move(bytes));
}

absl::StatusOr<Rows> DecodeRows(const Bytes& bytes) {
  v1::Rows parsed;
  if (!parsed.ParseFromString(bytes.view())) return absl::DataLossError("the rows are malformed");
  return Rows(std::make_move_iterator(parsed.mutable_rows()->begin()),
              std::make_move_iterator(parsed.mutable_rows()->end()));
}

std::vector<std::string_view> TextsOf(std::span<const v1::Row> rows) {
  std::vector<std::string_view> texts;
  texts.reserve(rows.size());
  for (const v1::Row& row : rows) texts.emplace_back(row.text());
  return texts;
}

Texts TextSet(std::span<const v1::Row> rows) {
  Texts texts;
  for (const v1::Row& row : rows) texts.insert(row.text());
  return texts;
}

std::vector<std::string> LabelsOf(std::span<const v1::Row> rows) {
  std::set<std::string> labels;
  for (const v1::Row& row : rows) {
    for (std::string& label : LabelsIn(row.label())) labels.insert(std::move(label));
  }
  labels.erase("");
  return {labels.begin(), labels.end()};
}

}  // namespace noflip
