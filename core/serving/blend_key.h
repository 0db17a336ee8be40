#pragma once

#include <string>

#include "core/base/alpha.h"
#include "core/store/database.h"
#include "noflip/v1/checkpoint.pb.h"

namespace noflip {

// A checkpoint's record, and the blobs that hold its files.
struct StoredCheckpoint {
  v1::Checkpoint record;
  Attachments files;
};

// All that it takes to prepare a blend. At alpha 0 or 1 both sides are the end that counts.
class BlendKey {
 public:
  struct Side {
    std::string digest;
    Attachments files;
  };

  explicit BlendKey(const StoredCheckpoint& alone) : BlendKey(alone, alone, Alpha::New()) {}
  // `importance` is the blob that a Fisher blend weighs old by, and empty for a plain one.
  BlendKey(const StoredCheckpoint& old_side, const StoredCheckpoint& new_side, Alpha alpha,
           std::string importance = "");

  const Side& old_side() const { return old_; }
  const Side& new_side() const { return new_; }
  Alpha alpha() const { return alpha_; }
  const std::string& importance() const { return importance_; }
  bool is_one_checkpoint() const { return old_.digest == new_.digest; }

  // Follows from the files and alpha alone.
  const std::string& content_id() const { return content_id_; }
  // A Release's `weights_id`. Unlike content_id, it stays the same when a blend is saved as a
  // checkpoint. It is stored, so its formula must not change.
  const std::string& weights_id() const { return weights_id_; }

  bool SameWeights(const BlendKey& other) const {
    return content_id_ == other.content_id_ || weights_id_ == other.weights_id_;
  }

 private:
  Side old_;
  Side new_;
  Alpha alpha_;
  std::string importance_;
  std::string content_id_;
  std::string weights_id_;
};

}  // namespace noflip
