#include "core/store/kinds.h"

namespace noflip {
namespace {

std::vector<Key> WithoutUnset(std::vector<Key> keys) {
  std::erase_if(keys, [](const Key& key) { return key.name.empty(); });
  return keys;
}

}  // namespace

std::vector<Key> UsesOf(const v1::Checkpoint& checkpoint) {
  return WithoutUnset({KeyOf<v1::Dataset>(checkpoint.model(), checkpoint.train_dataset()),
                       KeyOf<v1::Dataset>(checkpoint.model(), checkpoint.dev_dataset())});
}

std::vector<Key> UsesOf(const v1::Update& update) {
  std::vector<Key> uses =
      WithoutUnset({KeyOf<v1::Checkpoint>(update.model(), update.old_checkpoint()),
                    KeyOf<v1::Checkpoint>(update.model(), update.new_checkpoint()),
                    KeyOf<v1::Dataset>(update.model(), update.train_dataset()),
                    KeyOf<v1::Dataset>(update.model(), update.dev_dataset()),
                    KeyOf<v1::Dataset>(update.model(), update.given_dataset()),
                    KeyOf<v1::Dataset>(update.model(), update.conflicts().stale_dataset())});
  for (const v1::EarlierModel& earlier : update.earlier_models())
    uses.push_back(KeyOf<v1::Checkpoint>(update.model(), earlier.checkpoint()));
  return uses;
}

std::vector<Key> UsesOf(const v1::Release& release) {
  return WithoutUnset({KeyOf<v1::Update>(release.model(), release.update()),
                       KeyOf<v1::Checkpoint>(release.model(), release.checkpoint()),
                       KeyOf<v1::Dataset>(release.model(), release.train_dataset()),
                       KeyOf<v1::Dataset>(release.model(), release.dev_dataset())});
}

}  // namespace noflip
