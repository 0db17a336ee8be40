#pragma once

#include <span>

#include "absl/status/status.h"
#include "core/data/row_format.h"

// The rules that the rows of one file all have one shape.
namespace noflip {

// If any row has several labels, every labelled row gets a set of labels. Likewise for entities,
// which are also checked against their texts.
absl::Status UnifyAnswerFormats(std::span<FileRow> rows);

// Warns of entities that start or end within a word, which is how shifted offsets show.
void WarnOfSplitWords(std::span<const FileRow> rows, Warnings& warnings);

// Refuses a table of words and their tags, which would otherwise make a classifier of single words.
absl::Status RefuseTagsAsLabels(std::span<const FileRow> rows);

// Refuses single texts among pairs.
absl::Status CheckAllOrNoPairs(std::span<const FileRow> rows);

}  // namespace noflip
