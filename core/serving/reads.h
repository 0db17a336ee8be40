#pragma once

#include <string>

#include "core/evaluate/dev_answers.h"
#include "core/serving/live_models.h"
#include "core/store/paging.h"
#include "noflip/v1/model_service.pb.h"

// The calls that only read.
namespace noflip {

absl::StatusOr<v1::ListModelsResponse> ListModels(Registry& registry, LiveModels& live,
                                                  const v1::ListModelsRequest& request);
absl::StatusOr<v1::ListRowsResponse> ListRows(Registry& registry,
                                              const v1::ListRowsRequest& request);

absl::StatusOr<v1::Update> GetUpdate(Registry& registry, const v1::GetUpdateRequest& request);

// Fills a page with the resources of the request's model, and returns the next page's token.
template <typename Request, typename Resource>
absl::StatusOr<std::string> ListResources(Registry& registry, const Request& request,
                                          google::protobuf::RepeatedPtrField<Resource>& out) {
  ASSIGN_OR_RETURN(const Page page, Page::From(request));
  return registry.Read([&](Catalog& catalog) -> absl::StatusOr<std::string> {
    if (kKind<Resource>.unique_across_models && request.model().empty()) {
      return ListPage<Resource>(catalog, std::nullopt, page, out);
    }
    RETURN_IF_ERROR(catalog.GetModel(request.model()).status());
    return ListPage<Resource>(catalog, request.model(), page, out);
  });
}

struct ExportedBlend {
  Files files;                   // A Hugging Face folder.
  std::optional<v1::Point> dev;  // The figures of these weights, if a guard or a fix was left out.
};

absl::StatusOr<ExportedBlend> ExportBlend(Registry& registry, PredictorCache& predictors,
                                          const DevEvaluator& evaluator,
                                          const v1::ExportBlendRequest& request);

}  // namespace noflip
