#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "core/predict/model_predictor.h"
#include "noflip/v1/dataset.pb.h"

namespace noflip {

using RowPointers = std::vector<const v1::Row*>;

// Tells whether some rows have, among them, texts of the kind of some examples.
//
// A text is the mean of its states in the live encoder, scaled to length 1. Its score is how far it
// lies in the direction from the rows' mean to the examples', either taken without the text itself.
// A text is alike if it scores as high as the median example. So half of those of that kind are
// alike, and hardly any other is.
class CentroidSimilarity {
 public:
  // Refers to `encoder`, and to every text that it is given.
  CentroidSimilarity(const ModelPredictor& encoder, ProgressCallback progress)
      : encoder_(encoder), progress_(std::move(progress)) {}

  struct Ranking {
    RowPointers rows;  // Up to 2,000 of them, evenly drawn, by rising score.
    size_t alike = 0;
    double others_alike = 0;  // The share of the other rows.

    double share() const {
      return rows.empty() ? 0 : static_cast<double>(alike) / static_cast<double>(rows.size());
    }
  };

  // Empty unless there are two examples and two rows. `others` are scored in the same way.
  absl::StatusOr<Ranking> Rank(const RowPointers& examples, const RowPointers& rows,
                               const RowPointers& others = {});

 private:
  absl::StatusOr<std::vector<std::span<const float>>> Embed(const RowPointers& rows);

  const ModelPredictor& encoder_;
  const ProgressCallback progress_;
  absl::node_hash_map<std::string_view, std::vector<float>> known_;
};

// At most `most`, evenly spaced.
RowPointers SampleEvenly(const RowPointers& rows, size_t most);

}  // namespace noflip
