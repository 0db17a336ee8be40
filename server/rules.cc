#include "server/rules.h"

#include <algorithm>
#include <array>

namespace noflip {
namespace {

constexpr auto kRules = std::to_array<Rule>({
    {"grpc.reflection.v1.ServerReflection/ServerReflectionInfo", Role::kPredict, Lane::kReflection},
    {"grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", Role::kPredict,
     Lane::kReflection},

    {"noflip.v1.InferenceService/Predict", Role::kPredict, Lane::kPredict},
    {"noflip.v1.InferenceService/SendFeedback", Role::kPredict, Lane::kPredict, true},

    {"inference.GRPCInferenceService/ModelInfer", Role::kPredict, Lane::kPredict},
    {"inference.GRPCInferenceService/ModelMetadata", Role::kPredict, Lane::kPredict},
    {"inference.GRPCInferenceService/ModelReady", Role::kPredict, Lane::kPredict},
    {"inference.GRPCInferenceService/ServerMetadata", Role::kPredict, Lane::kPredict},
    {"inference.GRPCInferenceService/ServerLive", Role::kPredict, Lane::kPredict},
    {"inference.GRPCInferenceService/ServerReady", Role::kPredict, Lane::kPredict},

    {"noflip.v1.ModelService/GetModel", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListModels", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/Retune", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/Rollback", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/GetRelease", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListReleases", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/GetPin", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListPins", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/DeletePin", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/GetCheckpoint", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListCheckpoints", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/GetUpdate", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListUpdates", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/GetDataset", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListDatasets", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListRows", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/ListDevRows", Role::kOperate, Lane::kControl},
    {"noflip.v1.ModelService/CreateRelease", Role::kOperate, Lane::kWork},
    {"noflip.v1.ModelService/Explain", Role::kOperate, Lane::kWork},
    {"noflip.v1.ModelService/CreatePins", Role::kOperate, Lane::kWork},
    {"noflip.v1.ModelService/CreateDataset", Role::kOperate, Lane::kWork},
    {"noflip.v1.ModelService/UploadRows", Role::kOperate, Lane::kUpload},
    {"noflip.v1.ModelService/UploadFiles", Role::kOperate, Lane::kUpload},
    {"noflip.v1.ModelService/ExportBlend", Role::kOperate, Lane::kExport},
    {"noflip.v1.ModelService/ExportUpdate", Role::kOperate, Lane::kExport},
    {"noflip.v1.ModelService/UpdateModel", Role::kAdmin, Lane::kControl},
    {"noflip.v1.ModelService/DeleteModel", Role::kAdmin, Lane::kControl},
    {"noflip.v1.ModelService/RestoreModel", Role::kAdmin, Lane::kControl},
    {"noflip.v1.ModelService/ForgetTexts", Role::kAdmin, Lane::kWork},
    {"noflip.v1.ModelService/DeleteCheckpoint", Role::kAdmin, Lane::kControl},
    {"noflip.v1.ModelService/DeleteUpdate", Role::kAdmin, Lane::kControl},
    {"noflip.v1.ModelService/DeleteDataset", Role::kAdmin, Lane::kControl},

    {"noflip.v1.JobService/Train", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/ImportCheckpoint", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/TrainUpdate", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/Pair", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/ImportUpdate", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/RunSweep", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/Evaluate", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/Compare", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/MapPlane", Role::kOperate, Lane::kWork},
    {"noflip.v1.JobService/GetJob", Role::kOperate, Lane::kControl},
    {"noflip.v1.JobService/ListJobs", Role::kOperate, Lane::kControl},
    {"noflip.v1.JobService/CancelJob", Role::kOperate, Lane::kControl},
    {"noflip.v1.JobService/WatchJob", Role::kOperate, Lane::kWatch},
});

}  // namespace

const Rule* RuleOf(std::string_view method) {
  const auto found = std::ranges::find(kRules, method, &Rule::method);
  return found == kRules.end() ? nullptr : &*found;
}

}  // namespace noflip
