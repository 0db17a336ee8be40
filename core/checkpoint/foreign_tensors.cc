#include "core/checkpoint/foreign_tensors.h"

#include <algorithm>
#include <initializer_list>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/arch/architecture.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/status.h"

namespace noflip {
namespace {

bool StartsWithAny(std::string_view name, const std::vector<std::string_view>& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view p) { return name.starts_with(p); });
}

// DataParallel and torch.compile put a prefix of their own before every name.
absl::Status CheckNotWrapped(const StoredTensors& stored, const Config& config) {
  const TensorSpec table = LayoutOf(config, 0).front();
  if (FindTensor(stored, table, config) != nullptr) return absl::OkStatus();
  for (const auto& [name, tensor] : stored) {
    if (!name.ends_with(absl::StripPrefix(table.file_name, config.architecture->tensor_prefix)))
      continue;
    return Refuse("the weights have ", Quoted(name), " where config.json implies ", table.file_name,
                  "; call save_pretrained on the model itself, not on a wrapper around it");
  }
  return absl::OkStatus();
}

// A model is made shallower by lowering the count in its config, and may keep the other layers.
bool IsInDroppedLayer(std::string_view name, const Config& config) {
  int layer = 0;
  return absl::ConsumePrefix(&name, config.architecture->layer_prefix) &&
         absl::SimpleAtoi(name.substr(0, name.find('.')), &layer) && layer >= config.Int(kLayers);
}

// Whether a classifier's logits never depend on a tensor: a buffer of indices, RoBERTa's pooler, a
// head from pretraining, or the class weights of a loss. `name` is without the family's prefix.
bool IsInert(std::string_view name, const Config& config) {
  return name == "embeddings.position_ids" || name == "embeddings.token_type_ids" ||
         IsInDroppedLayer(name, config) ||
         ((IsSetFitHead(config.pooling) || !config.task->traits().pools) &&
          name.starts_with("pooler.dense.")) ||
         StartsWithAny(name, config.architecture->unused_tensors) ||
         StartsWithAny(name, {"cls.predictions.", "cls.seq_relationship.", "lm_head.",
                              "vocab_transform.", "vocab_layer_norm.", "vocab_projector.", "loss.",
                              "loss_fn.", "loss_fct.", "criterion.", "class_weight"});
}

}  // namespace

const StoredTensor* FindTensor(const StoredTensors& stored, const TensorSpec& spec,
                               const Config& config) {
  const std::string older = absl::StrReplaceAll(
      spec.file_name,
      {{"LayerNorm.weight", "LayerNorm.gamma"}, {"LayerNorm.bias", "LayerNorm.beta"}});
  for (const std::string_view name : {std::string_view(spec.file_name), std::string_view(older)}) {
    for (const std::string_view form :
         {name, absl::StripPrefix(name, config.architecture->tensor_prefix)}) {
      if (const auto found = stored.find(form); found != stored.end()) return &found->second;
    }
  }
  return nullptr;
}

absl::Status CheckSavedWhole(const StoredTensors& stored, const Config& config) {
  for (const auto& [name, tensor] : stored) {
    if (!absl::StrContains(name, ".lora_")) continue;
    return Refuse("the tensor ", Quoted(name),
                  " belongs to a LoRA adapter that was saved inside its model;",
                  " save the adapter alone, or merge it with PEFT's merge_and_unload()");
  }
  RETURN_IF_ERROR(CheckNotWrapped(stored, config));
  for (const TensorSpec& spec : LayoutOf(config, 0)) {
    const StoredTensor* found = FindTensor(stored, spec, config);
    if (found == nullptr || std::ranges::count(found->shape, 0) == 0) continue;
    return Refuse("the weights have empty tensors: ", spec.file_name, " has the shape [",
                  absl::StrJoin(found->shape, ", "), "], as in a save under DeepSpeed ZeRO-3 or",
                  " FSDP; gather the weights before saving, for example with zero_to_fp32.py");
  }
  return absl::OkStatus();
}

absl::Status CheckUnusedTensors(const StoredTensors& stored, const Config& config, bool is_base) {
  std::set<const StoredTensor*> used;
  for (const TensorSpec& spec : LayoutOf(config, 0)) used.insert(FindTensor(stored, spec, config));
  for (const auto& [full_name, tensor] : stored) {
    if (used.contains(&tensor)) continue;
    const std::string_view name = absl::StripPrefix(full_name, config.architecture->tensor_prefix);
    // Only binary cross-entropy has weights for its positive examples.
    if (!is_base && absl::StrContains(name, "pos_weight")) {
      if (config.task->traits().has_thresholds) continue;
      return Refuse("the tensor ", Quoted(full_name), " shows a multi-label head; set problem_type",
                    " to multi_label_classification in config.json");
    }
    if (IsInert(name, config)) continue;
    const bool in_encoder =
        StartsWithAny(name, {"embeddings.", "encoder.", "transformer.", "layers.", "final_norm."});
    if (is_base && !in_encoder) continue;
    const absl::Status cause =
        Refuse("the tensor ", Quoted(full_name), " is no part of a ",
               config.architecture->model_type, in_encoder ? " encoder" : " classifier",
               ", so the model was trained to compute something else; remove the tensor if it",
               " plays no part in an answer");
    return in_encoder ? cause : WithReason(cause, reasons::kExtraHeadTensor);
  }
  return absl::OkStatus();
}

}  // namespace noflip
