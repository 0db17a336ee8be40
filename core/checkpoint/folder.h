#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/checkpoint/checkpoint.h"

// Hugging Face folders: config.json, safetensors (fp32, fp16 or bf16, whole or sharded) and a
// tokenizer. A checkpoint may keep the files' bytes alive. Refusals are INVALID_ARGUMENT.
namespace noflip {

// A quick refusal of what the readers would refuse for its config alone.
absl::Status CheckArchitecture(std::string_view config_json);

// The next two read a folder from elsewhere. The checkpoint reads a text as transformers does with
// that folder, and what would make transformers compute something else is refused.

// A base to fine-tune. Any classification head is dropped.
absl::StatusOr<CheckpointPtr> ReadEncoder(const Files& files);

// A model of any task. `label_names`, in the order of the head's rows, override
// id2label.
absl::StatusOr<CheckpointPtr> ReadTrained(const Files& files,
                                          const std::vector<std::string>& label_names = {});

// What WriteFolder wrote on another server, such as a side of an exported update. It is checked
// for damage, and answers as it did there.
absl::StatusOr<CheckpointPtr> ReadExported(const Files& files);

// What WriteFolder wrote. Neither copies nor scans the weights.
absl::StatusOr<CheckpointPtr> ReadStoredFolder(const Files& files);

// config.json, model.safetensors in fp32 and the tokenizer's files: a folder that transformers
// loads, and the format in which checkpoints are stored. Equal checkpoints give equal bytes.
absl::StatusOr<Files> WriteFolder(const LoadedCheckpoint& checkpoint);

}  // namespace noflip
