#pragma once

#include "core/serving/runtime.h"

// The three ways to change what a model serves. Only the first can be refused by a check.
namespace noflip {

absl::StatusOr<v1::Release> CreateRelease(Runtime& runtime, const Call& call,
                                          const v1::CreateReleaseRequest& request);
absl::StatusOr<v1::Release> Retune(Runtime& runtime, const Call& call,
                                   const v1::RetuneRequest& request);
absl::StatusOr<v1::Release> Rollback(Runtime& runtime, const Call& call,
                                     const v1::RollbackRequest& request);

}  // namespace noflip
