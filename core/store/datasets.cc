#include "core/store/datasets.h"

#include <algorithm>

#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "core/store/collected_rows.h"
#include "core/store/uploads.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"

namespace noflip {
namespace {

constexpr int kMaxDatasets = 1000;  // For each model.
// Ten names of this length fit within the 2,000 bytes of a description.
constexpr size_t kMaxSourceNameBytes = 150;

absl::StatusOr<Rows> ReadCollected(Registry& registry, std::string_view model,
                                   v1::Collected which) {
  if (which != v1::COLLECTED_FEEDBACK && which != v1::COLLECTED_TRAFFIC) {
    return absl::InvalidArgumentError("collected must be COLLECTED_FEEDBACK or COLLECTED_TRAFFIC");
  }
  const bool feedback = which == v1::COLLECTED_FEEDBACK;
  RETURN_IF_ERROR(registry.Get<v1::Model>(model, model).status());
  ASSIGN_OR_RETURN(Rows rows,
                   ReadCollectedRows(registry, feedback ? kFeedbackKind : kTrafficKind, model));
  if (!rows.empty()) return rows;
  return WithReason(absl::FailedPreconditionError(absl::StrCat(
                        model, feedback ? " has had no feedback" : " has kept no texts")),
                    feedback ? reasons::kNoFeedback : reasons::kNoKeptTexts,
                    {{"model", std::string(model)}});
}

absl::StatusOr<Rows> ReadSource(Registry& registry, std::string_view model,
                                const v1::RowSource& source) {
  switch (source.source_case()) {
    case v1::RowSource::kRows:
      return Rows(source.rows().rows().begin(), source.rows().rows().end());
    case v1::RowSource::kUpload: {
      ASSIGN_OR_RETURN(const std::string digest, registry.Read([&](Catalog& catalog) {
        return UploadedRows(catalog, source.upload());
      }));
      ASSIGN_OR_RETURN(const Bytes bytes, registry.blobs().Get(digest));
      return DecodeRows(bytes);
    }
    case v1::RowSource::kDataset:
      return ReadDataset(registry, source.dataset());
    case v1::RowSource::kCollected:
      return ReadCollected(registry, model, source.collected());
    default:
      return absl::InvalidArgumentError("a source needs rows, upload, dataset or collected");
  }
}

std::string DescriptionOf(const v1::CreateDatasetRequest& request) {
  if (!request.description().empty()) return request.description();
  std::vector<std::string> names;
  for (const v1::RowSource& source : request.sources()) {
    std::string name = source.name().empty() ? source.dataset() : source.name();
    if (source.collected() == v1::COLLECTED_FEEDBACK) name = "feedback";
    if (source.collected() == v1::COLLECTED_TRAFFIC) name = "traffic";
    if (!name.empty()) names.emplace_back(TruncateUtf8(name, kMaxSourceNameBytes));
  }
  return Listed(names);
}

v1::Dataset AddDataset(Catalog& catalog, std::string_view model, const WrittenRows& rows,
                       std::string_view description, std::string_view caller, bool derived) {
  v1::Dataset dataset = rows.dataset;
  dataset.set_model(model);
  dataset.set_description(description);
  dataset.set_derived(derived);
  catalog.Add(dataset, caller);
  catalog.records().SetAttachments(KeyOf(dataset), rows.blob.digests());
  return dataset;
}

}  // namespace

absl::StatusOr<WrittenRows> WriteRows(Registry& registry, std::span<const v1::Row> rows) {
  WrittenRows written;
  if (rows.empty()) return written;
  const Bytes encoded = EncodeRows(rows);
  RETURN_IF_ERROR(CheckRowsSize(rows.size(), encoded.size()));
  ASSIGN_OR_RETURN(written.blob, registry.blobs().Put({{std::string(kRowsAttachment), encoded}}));
  written.dataset.set_digest(written.blob.digests().begin()->second);
  written.dataset.set_rows(static_cast<int>(rows.size()));
  written.dataset.set_labelled_rows(static_cast<int>(
      std::ranges::count_if(rows, [](const v1::Row& row) { return !row.label().empty(); })));
  written.dataset.set_labels(static_cast<int>(LabelsOf(rows).size()));
  return written;
}

std::string AddDerivedDataset(Catalog& catalog, std::string_view model, const WrittenRows& rows,
                              std::string_view description, std::string_view caller) {
  if (rows.dataset.rows() == 0) return "";
  for (const v1::Dataset& dataset : catalog.List<v1::Dataset>(model)) {
    if (dataset.derived() && dataset.digest() == rows.dataset.digest()) return dataset.id();
  }
  return AddDataset(catalog, model, rows, description, caller, /*derived=*/true).id();
}

absl::StatusOr<Rows> ReadDataset(Registry& registry, std::string_view id) {
  if (id.empty()) return Rows();
  ASSIGN_OR_RETURN(const v1::Dataset dataset, registry.Get<v1::Dataset>("", id));
  ASSIGN_OR_RETURN(const Bytes bytes, registry.blobs().Get(dataset.digest()));
  return DecodeRows(bytes);
}

absl::StatusOr<Rows> ReadSources(Registry& registry, std::string_view model,
                                 const google::protobuf::RepeatedPtrField<v1::RowSource>& sources,
                                 bool labelled) {
  Rows all;
  for (const v1::RowSource& source : sources) {
    ASSIGN_OR_RETURN(Rows rows, ReadSource(registry, model, source));
    const std::string& name = source.name().empty() ? source.dataset() : source.name();
    absl::Status valid = CheckRows(rows, labelled);
    if (valid.ok() && labelled) valid = CanonicalizeAnswers(rows);
    RETURN_IF_ERROR(About(name.empty() ? "the rows given" : Printable(name), valid));
    RETURN_IF_ERROR(CheckRowsSize(all.size() + rows.size(), 0));
    std::ranges::move(rows, std::back_inserter(all));
  }
  return all;
}

absl::StatusOr<std::string> VisitPageOfRows(Blobs& blobs, const std::string& digest,
                                            const Page& page,
                                            absl::FunctionRef<bool(int64_t, const v1::Row&)> take) {
  constexpr int64_t kOffsetRange =
      2 * kMaxRowsBytes;  // A position is index * kOffsetRange + offset.
  const int64_t first = page.position.value_or(0) / kOffsetRange;
  const int64_t start = page.position.value_or(0) % kOffsetRange;
  ASSIGN_OR_RETURN(std::ifstream file, blobs.OpenStream(digest));
  google::protobuf::io::IstreamInputStream input(&file.seekg(start));
  google::protobuf::io::CodedInputStream stream(&input);
  for (int64_t index = first;; ++index) {
    const int64_t offset = start + stream.CurrentPosition();
    if (stream.ReadTag() == 0) return "";
    v1::Row row;
    if (!google::protobuf::util::ParseDelimitedFromCodedStream(&row, &stream, nullptr)) {
      return absl::InvalidArgumentError("page_token is not one that an earlier page gave");
    }
    if (index - first == page.size || !take(index, row))
      return absl::StrCat(index * kOffsetRange + offset);
  }
}

absl::StatusOr<v1::Dataset> CreateDataset(Registry& registry, const Call& call,
                                          const v1::CreateDatasetRequest& request) {
  RETURN_IF_ERROR(CheckNote("description", request.description()));
  RETURN_IF_ERROR(RecordUploadUses(registry, request.sources(), request.model()));
  // A retry must succeed even if its sources are gone by now, so an error from reading them is only
  // returned after the check for a retry.
  const auto written = [&]() -> absl::StatusOr<WrittenRows> {
    if (request.sources().empty()) return absl::InvalidArgumentError("a dataset needs a source");
    ASSIGN_OR_RETURN(const Rows rows,
                     ReadSources(registry, request.model(), request.sources(), /*labelled=*/false));
    return WriteRows(registry, rows);
  }();
  return registry.WriteIdempotently<v1::Dataset>(
      call, request.model(), [&](Catalog& catalog) -> absl::StatusOr<v1::Dataset> {
        RETURN_IF_ERROR(catalog.GetModel(request.model()).status());
        RETURN_IF_ERROR(written.status());
        if (catalog.records().Count(kKind<v1::Dataset>.name, request.model()) >= kMaxDatasets) {
          return absl::ResourceExhaustedError(
              absl::StrCat(request.model(), " has 1,000 datasets; delete some first"));
        }
        v1::Dataset dataset = AddDataset(catalog, request.model(), *written, DescriptionOf(request),
                                         call.caller, /*derived=*/false);
        for (const v1::RowSource& source : request.sources())
          RecordUploadUse(catalog, source, request.model(), dataset.id());
        return dataset;
      });
}

}  // namespace noflip
