#include "core/tensor/safetensors.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "safetensors are little-endian");

constexpr size_t kLengthBytes = 8;
constexpr size_t kMaxHeaderBytes = 16 << 20;
constexpr std::string_view kWholeFile = "model.safetensors";
constexpr std::string_view kIndexFile = "model.safetensors.index.json";

float FromHalf(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7fffU;
  // Multiplying moves the exponent's bias from 15 to 127, for subnormal halves too.
  const float value = magnitude >= 0x7c00 ? std::bit_cast<float>(0x7f800000U | magnitude << 13)
                                          : std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -value : value;
}

absl::Status Truncated() {
  return absl::InvalidArgumentError("truncated, or not a safetensors file; copy or fetch it again");
}

// The array at `key`, if it holds only whole numbers that are not negative.
std::optional<Shape> CountsAt(const json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end() || !found->is_array()) return std::nullopt;
  Shape counts;
  for (const json& count : *found) {
    if (!count.is_number_unsigned() || count.get<int64_t>() < 0) return std::nullopt;
    counts.push_back(count.get<int64_t>());
  }
  return counts;
}

absl::StatusOr<std::set<std::string>> ShardNames(std::string_view index_json) {
  ASSIGN_OR_RETURN(const json index, ParseShallowObject(index_json));
  std::set<std::string> names;
  for (const json& name : index.value("weight_map", json())) {
    if (name.is_string()) names.insert(name.get<std::string>());
  }
  if (names.empty()) return absl::InvalidArgumentError("malformed: its weight_map names no file");
  return names;
}

absl::StatusOr<std::set<std::string>> WeightFileNames(const Files& files) {
  if (files.contains(kWholeFile)) return std::set<std::string>{std::string(kWholeFile)};
  if (const auto index = files.find(kIndexFile); index != files.end()) {
    auto names = ShardNames(index->second.view());
    if (!names.ok()) return About(kIndexFile, names.status());
    return names;
  }
  const bool pickled = std::ranges::any_of(
      files, [](const auto& file) { return file.first.starts_with("pytorch_model"); });
  return absl::InvalidArgumentError(absl::StrCat(
      pickled ? "the folder has only pickled weights, which can run code and are never read"
              : "the folder has no model.safetensors (pickled weights are never read)",
      "; load the model in transformers and call save_pretrained to write model.safetensors"));
}

}  // namespace

absl::StatusOr<Tensor> StoredTensor::Load() const {
  if (type != "F32" && type != "F16" && type != "BF16") {
    return absl::InvalidArgumentError(
        absl::StrCat("unsupported type ", Quoted(type), "; save it in fp32, fp16 or bf16"));
  }
  const size_t width = type == "F32" ? 4 : 2;
  double declared = static_cast<double>(width);  // A double cannot wrap around.
  for (const int64_t extent : shape) declared *= static_cast<double>(extent);
  if (declared != static_cast<double>(data.size())) {
    return absl::InvalidArgumentError("malformed: its shape does not match its bytes");
  }
  const size_t count = data.size() / width;
  if (width == 4 && reinterpret_cast<uintptr_t>(data.data()) % alignof(float) == 0) {
    return Tensor(shape, {reinterpret_cast<const float*>(data.data()), count},
                  std::make_shared<Bytes>(file));
  }
  std::vector<float> values(count);
  if (width == 4) {
    std::ranges::copy(data, reinterpret_cast<char*>(values.data()));
    return Tensor(shape, std::move(values));
  }
  const bool half = type == "F16";
  for (size_t i = 0; i < count; ++i) {
    uint16_t bits = 0;
    std::memcpy(&bits, &data[2 * i], sizeof bits);
    values[i] = half ? FromHalf(bits) : std::bit_cast<float>(uint32_t{bits} << 16);
  }
  return Tensor(shape, std::move(values));
}

absl::StatusOr<StoredTensors> ParseSafetensors(const Bytes& file) {
  if (file.size() < kLengthBytes) return Truncated();
  uint64_t length = 0;
  std::memcpy(&length, file.view().data(), kLengthBytes);
  if (length > std::min(file.size() - kLengthBytes, kMaxHeaderBytes)) return Truncated();
  ASSIGN_OR_RETURN(const json header, ParseShallowObject(file.view().substr(kLengthBytes, length)));
  const std::string_view data = file.view().substr(kLengthBytes + length);
  StoredTensors tensors;
  size_t claimed = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const std::optional<Shape> shape = CountsAt(entry, "shape");
    const Shape range = CountsAt(entry, "data_offsets").value_or(Shape());
    if (!shape || range.size() != 2 || range[0] > range[1] ||
        !entry.value("dtype", json()).is_string()) {
      return absl::InvalidArgumentError(absl::StrCat("malformed entry for ", Quoted(name)));
    }
    if (range[1] > std::ssize(data)) return Truncated();
    claimed += range[1] - range[0];
    if (claimed > data.size()) return absl::InvalidArgumentError("malformed: tensors overlap");
    tensors[name] = {entry["dtype"].get<std::string>(), *shape,
                     data.substr(range[0], range[1] - range[0]), file};
  }
  return tensors;
}

absl::StatusOr<StoredTensors> ParseWeightFiles(const Files& files) {
  ASSIGN_OR_RETURN(const std::set<std::string> names, WeightFileNames(files));
  StoredTensors tensors;
  for (const std::string& name : names) {
    const auto file = files.find(name);
    if (file == files.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the folder lacks the shard ", Quoted(name), "; copy or fetch it again"));
    }
    absl::StatusOr<StoredTensors> shard = ParseSafetensors(file->second);
    RETURN_IF_ERROR(About(Printable(name), shard.status()));
    tensors.merge(*shard);
    if (!shard->empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(Printable(name), ": the tensor ", Quoted(shard->begin()->first),
                       " is in another shard too; use the files of one save"));
    }
  }
  return tensors;
}

Bytes WriteSafetensors(const Weights& weights) {
  json header;
  header["__metadata__"]["format"] = "pt";
  size_t size = 0;
  for (const auto& [name, tensor] : weights) {
    const size_t end = size + tensor.values().size_bytes();
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape()}, {"data_offsets", {size, end}}};
    size = end;
  }
  std::string text = header.dump();
  text.append((64 - (kLengthBytes + text.size()) % 64) % 64, ' ');
  const uint64_t length = text.size();
  std::string file;
  file.reserve(kLengthBytes + length + size);
  file.append(reinterpret_cast<const char*>(&length), kLengthBytes).append(text);
  for (const auto& [name, tensor] : weights) {
    file.append(reinterpret_cast<const char*>(tensor.values().data()),
                tensor.values().size_bytes());
  }
  return Bytes(std::move(file));
}

}  // namespace noflip
