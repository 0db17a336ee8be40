#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/data/row_format.h"

namespace noflip {

enum class Vote : char {
  kStands,
  kOutvoted,   // More rows give its text another label, or reject this one.
  kRepeated,   // An earlier row has the same id, text and label.
  kAbstained,  // It has no label, and another row gives its text one.
};

// How often a label was rejected for a text, by the text and the label.
using Rejections = std::map<std::pair<std::string, std::string>, int>;

// Outvotes the rows that were rejected more often than accepted. A tie stands, with a warning.
std::vector<Vote> CountRejections(std::span<const FileRow> rows, const Rejections& rejections,
                                  Warnings& warnings);

// Settles the texts that several people labelled, with a result for each row. The commonest label
// stands. In a tie all the commonest do, with a warning that names them.
std::vector<Vote> CountVotes(std::span<const FileRow> rows, Warnings& warnings);

}  // namespace noflip
