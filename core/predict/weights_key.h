#pragma once

#include <string>

#include "core/base/alpha.h"
#include "core/store/database.h"
#include "core/tasks/task.h"
#include "noflip/v1/checkpoint.pb.h"

namespace noflip {

v1::Task ApiValueOf(const Task& task);

// A checkpoint's record, and the blobs that hold its files.
struct StoredCheckpoint {
  v1::Checkpoint record;
  Attachments files;

  const Task& task() const;
};

// Names stored weights: one checkpoint, or a blend of two. At alpha 0 or 1, both sides are the
// checkpoint at that end.
class WeightsKey {
 public:
  struct Side {
    // NOLINTNEXTLINE(google-explicit-constructor): it is a view of a checkpoint.
    Side(const StoredCheckpoint& stored) : digest(stored.record.digest()), files(stored.files) {}

    std::string digest;
    Attachments files;
  };

  explicit WeightsKey(const StoredCheckpoint& alone) : WeightsKey(alone, alone, Alpha::New()) {}
  // `fisher` is the blob that a Fisher blend weighs old by, and empty for a plain one.
  WeightsKey(const StoredCheckpoint& old_side, const StoredCheckpoint& new_side, Alpha alpha,
             std::string fisher = "");

  const Side& old_side() const { return old_; }
  const Side& new_side() const { return new_; }
  Alpha alpha() const { return alpha_; }
  const std::string& fisher() const { return fisher_; }
  bool is_one_checkpoint() const { return old_.digest == new_.digest; }

  // This id follows from the files and alpha alone.
  const std::string& content_id() const { return content_id_; }
  // A Release's `weights_id`. Unlike content_id, it stays the same when a blend is saved as a
  // checkpoint. It is stored, so its formula must not change.
  const std::string& weights_id() const { return weights_id_; }

  bool SameWeights(const WeightsKey& other) const {
    return content_id_ == other.content_id_ || weights_id_ == other.weights_id_;
  }

 private:
  Side old_;
  Side new_;
  Alpha alpha_;
  std::string fisher_;
  std::string content_id_;
  std::string weights_id_;
};

}  // namespace noflip
