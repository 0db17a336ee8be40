#pragma once

#include <vector>

#include "core/predict/servable.h"

namespace noflip {

// The transaction that queues a job, and what must be kept until the job has ended.
struct JobAdmission {
  Catalog& catalog;
  std::vector<Key> needs;
  Attachments files;

  void Need(const Servable& target) {
    for (const Key& key : target.Needs()) needs.push_back(key);
  }
};

}  // namespace noflip
