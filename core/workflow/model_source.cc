#include "core/workflow/model_source.h"

#include "core/base/printable.h"
#include "core/checkpoint/folder.h"
#include "core/hub/download.h"
#include "core/hub/repo_name.h"
#include "core/store/uploads.h"

namespace noflip {

absl::Status AdmitSource(const v1::ModelSource& source, JobAdmission& admission) {
  RETURN_IF_ERROR(CheckNote("the model's name", source.name()));
  if (source.has_repo()) return RepoName::Parse(source.repo()).status();
  if (!source.has_upload()) {
    return absl::InvalidArgumentError("name a model on the hub, or the upload of a folder");
  }
  ASSIGN_OR_RETURN(admission.files, TakeUploadedFiles(admission.catalog, source.upload()));
  return absl::OkStatus();
}

absl::StatusOr<SourceFiles> FetchSource(const v1::ModelSource& source, JobContext& job) {
  if (source.has_upload()) {
    ASSIGN_OR_RETURN(Files files, job.ReadFiles(kUploadedFiles));
    return SourceFiles{std::move(files),
                       source.name().empty() ? "upload" : Printable(source.name())};
  }
  const std::string repo = source.repo().substr(0, source.repo().find('@'));
  const std::string& commit = job.spec().commit();
  ASSIGN_OR_RETURN(
      HubModel model,
      DownloadModel(job.options().hub, commit.empty() ? source.repo() : repo + "@" + commit,
                    CheckArchitecture, job.Stage("downloading").report));
  job.spec().set_commit(model.commit);
  RETURN_IF_ERROR(job.Save());
  return SourceFiles{std::move(model.files), repo + "@" + model.commit};
}

}  // namespace noflip
