#include "core/serving/blend_key.h"

#include "absl/strings/str_format.h"
#include "core/base/hash.h"

namespace noflip {
namespace {

const std::string& WeightsId(const v1::Checkpoint& checkpoint) {
  return checkpoint.blend_weights_id().empty() ? checkpoint.digest()
                                               : checkpoint.blend_weights_id();
}

}  // namespace

BlendKey::BlendKey(const StoredCheckpoint& old_side, const StoredCheckpoint& new_side, Alpha alpha,
                   std::string importance)
    : alpha_(alpha) {
  const StoredCheckpoint& from = alpha == Alpha::New() ? new_side : old_side;
  const StoredCheckpoint& to = alpha == Alpha::Old() ? old_side : new_side;
  old_ = {from.record.digest(), from.files};
  new_ = {to.record.digest(), to.files};
  if (!is_one_checkpoint()) importance_ = std::move(importance);
  const auto id = [&](const std::string& old_id, const std::string& new_id) {
    if (is_one_checkpoint()) return old_id;
    return Sha256Hex(absl::StrFormat("%s:%s:%.17g%s%s", old_id, new_id, alpha.value(),
                                     importance_.empty() ? "" : ":", importance_));
  };
  content_id_ = id(old_.digest, new_.digest);
  weights_id_ = id(WeightsId(from.record), WeightsId(to.record));
}

}  // namespace noflip
