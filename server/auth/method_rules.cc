#include "server/auth/method_rules.h"

#include <algorithm>
#include <array>

namespace noflip {
namespace {

constexpr auto kRules = std::to_array<MethodRule>({
    {"grpc.reflection.v1.ServerReflection/ServerReflectionInfo", Role::kPredict,
     CallKind::kReflection},
    {"grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", Role::kPredict,
     CallKind::kReflection},

    {"noflip.v1.InferenceService/Predict", Role::kPredict, CallKind::kPredict},
    {"noflip.v1.InferenceService/SendFeedback", Role::kPredict, CallKind::kPredict, true},

    {"inference.GRPCInferenceService/ModelInfer", Role::kPredict, CallKind::kPredict},
    {"inference.GRPCInferenceService/ModelMetadata", Role::kPredict, CallKind::kPredict},
    {"inference.GRPCInferenceService/ModelReady", Role::kPredict, CallKind::kPredict},
    {"inference.GRPCInferenceService/ServerMetadata", Role::kPredict, CallKind::kPredict},
    {"inference.GRPCInferenceService/ServerLive", Role::kPredict, CallKind::kPredict},
    {"inference.GRPCInferenceService/ServerReady", Role::kPredict, CallKind::kPredict},

    {"noflip.v1.ModelService/GetModel", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListModels", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/Retune", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/Fix", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/Rollback", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/GetRelease", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListReleases", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/GetPin", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListPins", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/DeletePin", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/GetCheckpoint", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListCheckpoints", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/GetUpdate", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListUpdates", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/GetDataset", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListDatasets", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListRows", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/ListDevRows", Role::kOperate, CallKind::kControl},
    {"noflip.v1.ModelService/CreateRelease", Role::kOperate, CallKind::kWork},
    {"noflip.v1.ModelService/Explain", Role::kOperate, CallKind::kWork},
    {"noflip.v1.ModelService/CreatePins", Role::kOperate, CallKind::kWork},
    {"noflip.v1.ModelService/CreateDataset", Role::kOperate, CallKind::kWork},
    {"noflip.v1.ModelService/UploadRows", Role::kOperate, CallKind::kUpload},
    {"noflip.v1.ModelService/UploadFiles", Role::kOperate, CallKind::kUpload},
    {"noflip.v1.ModelService/Review", Role::kOperate, CallKind::kExport},
    {"noflip.v1.ModelService/ExportBlend", Role::kOperate, CallKind::kExport},
    {"noflip.v1.ModelService/ExportUpdate", Role::kOperate, CallKind::kExport},
    {"noflip.v1.ModelService/UpdateModel", Role::kAdmin, CallKind::kControl},
    {"noflip.v1.ModelService/DeleteModel", Role::kAdmin, CallKind::kControl},
    {"noflip.v1.ModelService/RestoreModel", Role::kAdmin, CallKind::kControl},
    {"noflip.v1.ModelService/ForgetTexts", Role::kAdmin, CallKind::kWork},
    {"noflip.v1.ModelService/DeleteCheckpoint", Role::kAdmin, CallKind::kControl},
    {"noflip.v1.ModelService/DeleteUpdate", Role::kAdmin, CallKind::kControl},
    {"noflip.v1.ModelService/DeleteDataset", Role::kAdmin, CallKind::kControl},

    {"noflip.v1.JobService/Train", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/ImportCheckpoint", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/TrainUpdate", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/Pair", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/ImportUpdate", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/RunSweep", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/Evaluate", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/Compare", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/MapPlane", Role::kOperate, CallKind::kWork},
    {"noflip.v1.JobService/GetJob", Role::kOperate, CallKind::kControl},
    {"noflip.v1.JobService/ListJobs", Role::kOperate, CallKind::kControl},
    {"noflip.v1.JobService/CancelJob", Role::kOperate, CallKind::kControl},
    {"noflip.v1.JobService/WatchJob", Role::kOperate, CallKind::kWatch},
});

}  // namespace

const MethodRule* FindMethodRule(std::string_view method) {
  const auto found = std::ranges::find(kRules, method, &MethodRule::method);
  return found == kRules.end() ? nullptr : &*found;
}

}  // namespace noflip
