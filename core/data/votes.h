#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/data/row_format.h"

namespace noflip {

// The outcome for one row when several rows label the same text.
enum class Vote : char {
  kKept,
  kOutvoted,    // More rows give its text another label, or reject this one.
  kRepeated,    // An earlier row has the same id, text and label.
  kUnlabelled,  // It has no label, and another row gives its text one.
};

// How often a label was rejected for a text, by the text and the label.
using Rejections = std::map<std::pair<std::string, std::string>, int>;

// Outvotes the rows that were rejected more often than accepted. A tie keeps them, with a warning.
std::vector<Vote> CountRejections(std::span<const FileRow> rows, const Rejections& rejections,
                                  Warnings& warnings);

// Takes a majority vote for each text that has several rows, and returns an outcome for each row.
// In a tie, all the commonest labels are kept, with a warning that names them.
std::vector<Vote> CountVotes(std::span<const FileRow> rows, Warnings& warnings);

}  // namespace noflip
