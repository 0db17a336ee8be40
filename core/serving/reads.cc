#include "core/serving/reads.h"

#include "core/store/datasets.h"
#include "core/weights/folder.h"

namespace noflip {

absl::StatusOr<v1::ListModelsResponse> ListModels(Runtime& runtime,
                                                  const v1::ListModelsRequest& request) {
  ASSIGN_OR_RETURN(const Page page, Page::From(request));
  v1::ListModelsResponse response;
  google::protobuf::RepeatedPtrField<v1::Model> stored;
  RETURN_IF_ERROR(runtime.registry.Read([&](Catalog& catalog) {
    response.set_next_page_token(ListPage<v1::Model>(catalog, std::nullopt, page, stored));
    return absl::OkStatus();
  }));
  for (const v1::Model& model : stored) {
    // One that is just being deleted is left out.
    absl::StatusOr<v1::Model> described = runtime.live.Describe(model.name());
    if (absl::IsUnavailable(described.status())) return described.status();
    if (described.ok()) *response.add_models() = *std::move(described);
  }
  return response;
}

absl::StatusOr<v1::ListRowsResponse> ListRows(Registry& registry,
                                              const v1::ListRowsRequest& request) {
  ASSIGN_OR_RETURN(const Page page, Page::From(request));
  ASSIGN_OR_RETURN(const v1::Dataset dataset, registry.Get<v1::Dataset>("", request.dataset()));
  ASSIGN_OR_RETURN(const Bytes bytes, registry.blobs().Get(dataset.digest()));
  const int64_t first = page.position.value_or(0);
  ASSIGN_OR_RETURN(const Rows rows, DecodeSomeRows(bytes, first, page.size));
  v1::ListRowsResponse response;
  response.set_next_page_token(FillPage(
      page, dataset.rows(), [&](int64_t i) { return rows.at(i - first); },
      *response.mutable_rows()));
  return response;
}

absl::StatusOr<Files> ExportBlend(Runtime& runtime, const v1::ExportBlendRequest& request) {
  ASSIGN_OR_RETURN(const Target target, runtime.Resolve(request.model(), Which::Of(request)));
  const BlendKey key = target.key();
  if (key.is_one_checkpoint()) return runtime.registry.blobs().Get(key.new_side().files);
  ASSIGN_OR_RETURN(const NetworkPtr blend, runtime.blends.BlendAsNetwork(key));
  return WriteFolder(*blend);
}

}  // namespace noflip
