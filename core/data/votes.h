#pragma once

#include <span>
#include <vector>

#include "core/data/row_format.h"

namespace noflip {

enum class Vote : char {
  kStands,
  kOutvoted,  // More rows give its text another label.
  kRepeated,  // An earlier row has the same id, text and label.
};

// Settles the texts that several people labelled, with a result for each row. The commonest label
// stands. In a tie all the commonest do, with a warning that names them.
std::vector<Vote> CountVotes(std::span<const FileRow> rows, Warnings& warnings);

}  // namespace noflip
