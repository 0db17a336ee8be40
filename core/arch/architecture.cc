#include "core/arch/architecture.h"

namespace noflip {

Architecture Bert(), Roberta(), XlmRoberta(), Camembert(), DistilBert(), Electra(), MpNet(),
    DebertaV2(), ModernBert();

std::span<const Architecture> Architectures() {
  static const std::array kTable = {Bert(),    Roberta(), XlmRoberta(), Camembert(), DistilBert(),
                                    Electra(), MpNet(),   DebertaV2(),  ModernBert()};
  return kTable;
}

int FirstPosition(const EncoderConfig& config) {
  return config.architecture->positions_follow_padding ? config.Int(kPadId) + 1 : 0;
}

PackedBatch Pack(const EncoderConfig& config, std::span<const Encoding* const> texts) {
  PackedBatch batch;
  auto& [ids, positions, types, distances] = batch.inputs;
  const int first_position = FirstPosition(config);
  const int uncounted_id = config.architecture->positions_follow_padding ? config.Int(kPadId) : -1;
  const int known_types = config.Int(kTokenTypes);
  for (const Encoding* text : texts) {
    int64_t position = first_position;
    for (const int32_t id : text->ids) {
      ids.push_back(id);
      positions.push_back(id == uncounted_id ? uncounted_id : position++);
    }
    for (const int32_t type : text->types) types.push_back(type < known_types ? type : 0);
    types.resize(ids.size());
    batch.starts.push_back(std::ssize(ids));
  }
  if (const auto row_of = config.architecture->distance_row) {
    int64_t longest = 0;
    for (const Encoding* text : texts) longest = std::max(longest, std::ssize(text->ids));
    for (int64_t distance = 1 - longest; distance < longest; ++distance)
      distances.push_back(row_of(config, distance));
  }
  return batch;
}

std::vector<size_t> LengthsOf(std::span<const Encoding* const> texts) {
  std::vector<size_t> lengths;
  lengths.reserve(texts.size());
  for (const Encoding* text : texts) lengths.push_back(text->ids.size());
  return lengths;
}

}  // namespace noflip
