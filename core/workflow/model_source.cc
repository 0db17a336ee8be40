#include "core/workflow/model_source.h"

#include "core/base/printable.h"
#include "core/checkpoint/folder.h"
#include "core/hub/adapter.h"
#include "core/hub/download.h"
#include "core/hub/repo_name.h"
#include "core/store/uploads.h"

namespace noflip {
namespace {

absl::StatusOr<SourceFiles> FetchOwnFiles(const v1::ModelSource& source, JobContext& job) {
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

absl::StatusOr<SourceFiles> WithHubBase(const SourceFiles& adapter, JobContext& job) {
  ASSIGN_OR_RETURN(const std::string repo, BaseOf(adapter.files));
  if (!RepoName::Parse(repo).ok()) {
    return Refuse("the adapter's base, ", Quoted(repo),
                  ", is no hub name; copy the base model's files into the adapter's folder");
  }
  absl::StatusOr<HubModel> base =
      DownloadModel(job.options().hub, repo, CheckArchitecture, job.Stage("downloading").report);
  RETURN_IF_ERROR(About("the adapter's base", base.status()));
  ASSIGN_OR_RETURN(Files files, WithBase(adapter.files, std::move(base->files)));
  return SourceFiles{
      std::move(files),
      absl::StrCat(adapter.name, " on ", repo.substr(0, repo.find('@')), "@", base->commit)};
}

}  // namespace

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
  ASSIGN_OR_RETURN(SourceFiles own, FetchOwnFiles(source, job));
  if (!NeedsBase(own.files)) return own;
  absl::StatusOr<SourceFiles> whole = WithHubBase(own, job);
  RETURN_IF_ERROR(About(own.name, whole.status()));
  return whole;
}

}  // namespace noflip
