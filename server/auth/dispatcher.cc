#include "server/auth/dispatcher.h"

#include <chrono>

#include "absl/log/log.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "google/protobuf/descriptor.h"
#include "server/auth/method_rules.h"

namespace noflip {

absl::StatusOr<Dispatcher> Dispatcher::Create(const std::vector<Service>& services,
                                              AdmissionController& admission, OnCallEnd on_end) {
  Dispatcher dispatcher(admission, std::move(on_end));
  for (const Service& service : services) {
    for (const auto& [short_name, handler] : service.handlers) {
      const std::string name = absl::StrCat(service.name, "/", short_name);
      const auto* descriptor = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
          absl::StrCat(service.name, ".", short_name));
      if (descriptor == nullptr) return absl::InternalError("the protos have no " + name);
      dispatcher.methods_[name] = {name, descriptor, handler};
    }
  }
  return dispatcher;
}

const Dispatcher::Method* Dispatcher::Find(std::string_view name) const {
  const auto found = methods_.find(name);
  return found == methods_.end() ? nullptr : &found->second;
}

absl::Status Dispatcher::Serve(const Method& method, const CallerCredentials& credentials,
                               absl::FunctionRef<absl::Status(const AdmittedCall&)> handle) const {
  const auto start = std::chrono::steady_clock::now();
  absl::Status status = CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const AdmittedCall admitted, admission_->Admit(method.name, credentials));
    RETURN_IF_ERROR(handle(admitted));
    // An admin's calls leave no record in a model's history, so the log names who made them.
    LOG_IF(INFO, FindMethodRule(method.name)->role == Role::kAdmin)
        << method.descriptor->name() << " by " << Quoted(admitted.caller.name);
    return absl::OkStatus();
  });
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  on_end_(method.descriptor->name(), status.code(), took.count());
  return status;
}

}  // namespace noflip
