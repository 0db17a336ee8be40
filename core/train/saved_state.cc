#include "core/train/saved_state.h"

#include <zlib.h>

#include <cstring>

#include "absl/strings/str_format.h"
#include "core/base/hash.h"
#include "core/base/version.h"
#include "core/checkpoint/config_json.h"

// A state is the training's digest, the steps done, each matrix's values, and a CRC of all those.
namespace noflip {
namespace {

template <typename Number>
std::string_view BytesOf(std::span<const Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

template <typename Number>
std::string_view BytesOf(const Number& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

uint64_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

size_t SavedSize(std::string_view digest, std::span<const DeviceTensor> state) {
  size_t size = digest.size() + sizeof(int64_t) + sizeof(uint64_t);
  for (const DeviceTensor& matrix : state) size += matrix.size() * sizeof(float);
  return size;
}

}  // namespace

std::string TrainingDigest(const LoadedCheckpoint& start, const std::vector<std::string>& labels,
                           std::span<const EncodedExample> examples, const Recipe& recipe) {
  Sha256 digest;
  const auto add = [&digest](std::string_view bytes) {
    digest.Add(BytesOf(bytes.size()));
    digest.Add(bytes);
  };
  add(Version());
  add(absl::StrFormat("%s %d %a %a %d %d %a %d", recipe.method, recipe.epochs, recipe.learning_rate,
                      recipe.head_learning_rate, recipe.batch_size, recipe.seed, recipe.strength,
                      recipe.run));
  add(WriteConfig(start.config(), labels));
  for (const auto& [name, tensor] : start.weights()) {
    add(name);
    add(BytesOf(tensor.values()));
  }
  for (const EncodedExample& example : examples) {
    add(BytesOf(std::span(example.text.ids)));
    add(BytesOf(std::span(example.actions)));
    add(BytesOf(example.head));
    add(BytesOf(std::span(example.soft_labels.logits)));
    add(BytesOf(example.weight));
  }
  return digest.Finish();
}

Bytes SaveState(std::string_view digest, int64_t steps_done, std::span<const DeviceTensor> state,
                const Kernels& kernels) {
  std::string saved;
  saved.reserve(SavedSize(digest, state));
  saved.append(digest).append(BytesOf(steps_done));
  for (const DeviceTensor& matrix : state) {
    const std::vector<float> values = kernels.Download(matrix);
    saved.append(BytesOf(std::span(values)));
  }
  saved.append(BytesOf(Checksum(saved)));
  return Bytes(std::move(saved));
}

int64_t RestoreState(const Bytes& saved, std::string_view digest,
                     std::span<const DeviceTensor> state, const Kernels& kernels) {
  if (saved.size() != SavedSize(digest, state) || !saved.view().starts_with(digest)) return 0;
  const std::string_view content = saved.view().substr(0, saved.size() - sizeof(uint64_t));
  if (!saved.view().ends_with(BytesOf(Checksum(content)))) return 0;

  const char* next = content.data() + digest.size();
  int64_t steps_done = 0;
  std::memcpy(&steps_done, next, sizeof steps_done);
  next += sizeof steps_done;
  for (const DeviceTensor& matrix : state) {
    std::vector<float> values(matrix.size());
    std::memcpy(values.data(), next, values.size() * sizeof(float));
    next += values.size() * sizeof(float);
    kernels.Overwrite(matrix, values);
  }
  return steps_done;
}

}  // namespace noflip
