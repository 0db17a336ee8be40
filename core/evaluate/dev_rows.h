#pragma once

#include "core/flips/answer_table.h"
#include "core/predict/shared_cache.h"
#include "core/store/registry.h"
#include "noflip/v1/model_service.pb.h"

namespace noflip {

// Lists an update's dev rows with their stored answers. It keeps the table that was listed last, so
// that each further page need not parse it again. Thread-safe.
class DevRowLister {
 public:
  explicit DevRowLister(Registry& registry) : registry_(registry) {}

  absl::StatusOr<v1::ListDevRowsResponse> List(const v1::ListDevRowsRequest& request);

 private:
  Registry& registry_;
  SharedCache<AnswerTable> tables_{1};  // By the digests of their blobs.
};

}  // namespace noflip
