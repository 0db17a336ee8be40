#pragma once

#include <span>

#include "core/checkpoint/checkpoint.h"
#include "noflip/v1/dataset.pb.h"

namespace noflip {

// Refuses rows that the checkpoint's tokenizer turns mostly into unknown tokens, such as Thai on an
// English vocabulary, because a model trained on them gives all such texts one answer. It judges
// the rows as a whole and each label's, from samples, so it tokenizes few of a million rows. The
// same rows always get the same verdict. A refusal is INVALID_ARGUMENT.
absl::Status CheckVocabularyCovers(const LoadedCheckpoint& checkpoint,
                                   std::span<const v1::Row> rows);

}  // namespace noflip
