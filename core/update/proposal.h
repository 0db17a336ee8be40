#pragma once

#include <optional>
#include <string>

#include "core/update/draft.h"

namespace noflip {

// What a request says about choosing and releasing alpha.
struct UpdateOptions {
  v1::AlphaRule rule = v1::ALPHA_RULE_UNSPECIFIED;
  v1::Gate gate;
  bool auto_release = false;
  std::string reason;

  template <typename Request>
  static UpdateOptions Of(const Request& request) {
    return {request.alpha_rule(), request.gate(), request.auto_release(), request.reason()};
  }
  absl::Status Check() const;
};

// The update's record with a proposed alpha, the figures at that alpha, and its warnings, which
// start with `warnings`. An `exported` alpha is taken as it is, unless it lies in a loss barrier.
absl::StatusOr<v1::Update> WithProposal(JobContext& job, const MeasuredUpdate& measured,
                                        const Rows& dev, const UpdateOptions& options,
                                        Warnings warnings,
                                        std::optional<Alpha> exported = std::nullopt);

// The last steps of a job that makes an update: it measures the draft, proposes an alpha, and
// commits.
absl::Status CommitUpdate(JobContext& job, const UpdateDraft& draft, const Pins& pins,
                          const UpdateOptions& options, Warnings warnings);

}  // namespace noflip
