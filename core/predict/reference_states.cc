#include "core/predict/reference_states.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/store/rows.h"

namespace noflip {

absl::StatusOr<ReferenceStates> ReferenceStates::Of(const Predictor& model,
                                                    std::span<const v1::Row> rows) {
  constexpr size_t kMinRows = 4;
  if (rows.size() < kMinRows) return ReferenceStates();
  ASSIGN_OR_RETURN(const std::vector<Answer> answers,
                   model.Predict(TextsOf(rows), {.state = true}));
  std::vector<float> centre(answers[0].state.size());
  for (const Answer& answer : answers) {
    for (size_t i = 0; i < centre.size(); ++i)
      centre[i] += answer.state[i] / static_cast<float>(answers.size());
  }
  ReferenceStates reference{Directions(std::move(centre))};
  for (const Answer& answer : answers) reference.states.Add(answer.state);
  std::vector<float> nearest;
  for (size_t row = 0; row < rows.size(); ++row) {
    reference.labels.push_back(rows[row].label());
    std::vector<float> cosines = reference.states.Cosines(answers[row].state);
    cosines[row] = -1;
    nearest.push_back(std::ranges::max(cosines));
  }
  std::ranges::sort(nearest);
  reference.usual_nearest = nearest[nearest.size() * 4 / 5];
  return reference;
}

}  // namespace noflip
