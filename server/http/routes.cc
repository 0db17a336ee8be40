#include "server/http/routes.h"

#include <array>

namespace noflip {
namespace {

constexpr auto kApiRoutes = std::to_array<Route>({
    {"POST", "/v1/models/{model}:predict", "noflip.v1.InferenceService/Predict"},
    {"POST", "/v1/models/{model}:sendFeedback", "noflip.v1.InferenceService/SendFeedback"},

    {"GET", "/v1/models", "noflip.v1.ModelService/ListModels"},
    {"GET", "/v1/models/{name}", "noflip.v1.ModelService/GetModel"},
    {"PATCH", "/v1/models/{model.name}", "noflip.v1.ModelService/UpdateModel"},
    {"DELETE", "/v1/models/{name}", "noflip.v1.ModelService/DeleteModel"},
    {"POST", "/v1/models/{name}:restoreModel", "noflip.v1.ModelService/RestoreModel"},
    {"POST", "/v1/models/{model}:forgetTexts", "noflip.v1.ModelService/ForgetTexts"},
    {"POST", "/v1/models/{model}:createRelease", "noflip.v1.ModelService/CreateRelease"},
    {"POST", "/v1/models/{model}:retune", "noflip.v1.ModelService/Retune"},
    {"POST", "/v1/models/{model}:fix", "noflip.v1.ModelService/Fix"},
    {"POST", "/v1/models/{model}:rollback", "noflip.v1.ModelService/Rollback"},
    {"POST", "/v1/models/{model}:explain", "noflip.v1.ModelService/Explain"},
    {"POST", "/v1/models/{model}:review", "noflip.v1.ModelService/Review"},
    {"POST", "/v1/models/{model}:createPins", "noflip.v1.ModelService/CreatePins"},
    {"POST", "/v1/models/{model}:createDataset", "noflip.v1.ModelService/CreateDataset"},

    {"GET", "/v1/models/{model}/releases", "noflip.v1.ModelService/ListReleases"},
    {"GET", "/v1/models/{model}/releases/{id}", "noflip.v1.ModelService/GetRelease"},
    {"GET", "/v1/models/{model}/pins", "noflip.v1.ModelService/ListPins"},
    {"GET", "/v1/models/{model}/pins/{id}", "noflip.v1.ModelService/GetPin"},
    {"DELETE", "/v1/models/{model}/pins/{id}", "noflip.v1.ModelService/DeletePin"},
    {"GET", "/v1/models/{model}/checkpoints", "noflip.v1.ModelService/ListCheckpoints"},
    {"GET", "/v1/models/{model}/checkpoints/{id}", "noflip.v1.ModelService/GetCheckpoint"},
    {"DELETE", "/v1/models/{model}/checkpoints/{id}", "noflip.v1.ModelService/DeleteCheckpoint"},
    {"GET", "/v1/models/{model}/updates", "noflip.v1.ModelService/ListUpdates"},
    {"GET", "/v1/models/{model}/updates/{id}", "noflip.v1.ModelService/GetUpdate"},
    {"DELETE", "/v1/models/{model}/updates/{id}", "noflip.v1.ModelService/DeleteUpdate"},
    {"GET", "/v1/models/{model}/updates/{update}/rows", "noflip.v1.ModelService/ListDevRows"},
    {"GET", "/v1/datasets", "noflip.v1.ModelService/ListDatasets"},
    {"GET", "/v1/datasets/{id}", "noflip.v1.ModelService/GetDataset"},
    {"DELETE", "/v1/datasets/{id}", "noflip.v1.ModelService/DeleteDataset"},
    {"GET", "/v1/datasets/{dataset}/rows", "noflip.v1.ModelService/ListRows"},

    {"POST", "/v1/models/{model}:train", "noflip.v1.JobService/Train"},
    {"POST", "/v1/models/{model}:importCheckpoint", "noflip.v1.JobService/ImportCheckpoint"},
    {"POST", "/v1/models/{model}:trainUpdate", "noflip.v1.JobService/TrainUpdate"},
    {"POST", "/v1/models/{model}:pair", "noflip.v1.JobService/Pair"},
    {"POST", "/v1/models/{model}:importUpdate", "noflip.v1.JobService/ImportUpdate"},
    {"POST", "/v1/models/{model}:runSweep", "noflip.v1.JobService/RunSweep"},
    {"POST", "/v1/models/{model}:evaluate", "noflip.v1.JobService/Evaluate"},
    {"POST", "/v1/models/{model}:compare", "noflip.v1.JobService/Compare"},
    {"POST", "/v1/models/{model}:mapPlane", "noflip.v1.JobService/MapPlane"},
    {"GET", "/v1/jobs", "noflip.v1.JobService/ListJobs"},
    {"GET", "/v1/jobs/{id}", "noflip.v1.JobService/GetJob"},
    {"POST", "/v1/jobs/{id}:cancelJob", "noflip.v1.JobService/CancelJob"},
});

constexpr auto kOpenInferenceRoutes = std::to_array<Route>({
    {"GET", "/v2", "inference.GRPCInferenceService/ServerMetadata"},
    {"GET", "/v2/health/live", "inference.GRPCInferenceService/ServerLive"},
    {"GET", "/v2/health/ready", "inference.GRPCInferenceService/ServerReady"},
    {"GET", "/v2/models/{name}", "inference.GRPCInferenceService/ModelMetadata"},
    {"GET", "/v2/models/{name}/versions/{version}", "inference.GRPCInferenceService/ModelMetadata"},
    {"GET", "/v2/models/{name}/ready", "inference.GRPCInferenceService/ModelReady"},
    {"GET", "/v2/models/{name}/versions/{version}/ready",
     "inference.GRPCInferenceService/ModelReady"},
    {"POST", "/v2/models/{model_name}/infer", "inference.GRPCInferenceService/ModelInfer"},
    {"POST", "/v2/models/{model_name}/versions/{model_version}/infer",
     "inference.GRPCInferenceService/ModelInfer"},
});

}  // namespace

std::span<const Route> ApiRoutes() { return kApiRoutes; }
std::span<const Route> OpenInferenceRoutes() { return kOpenInferenceRoutes; }

std::optional<PathFields> MatchPath(const Route& route, std::string_view path) {
  PathFields fields;
  std::string_view pattern = route.path;
  for (size_t open = 0; (open = pattern.find('{')) != pattern.npos;) {
    if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
    const size_t close = pattern.find('}');
    const std::string_view value = path.substr(open, path.find_first_of("/:", open) - open);
    if (value.empty()) return std::nullopt;
    fields.emplace(pattern.substr(open + 1, close - open - 1), value);
    pattern.remove_prefix(close + 1);
    path.remove_prefix(open + value.size());
  }
  return path == pattern ? std::optional(fields) : std::nullopt;
}

}  // namespace noflip
