#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/predict/adjustments.h"
#include "core/predict/reference_states.h"

namespace noflip {

// Fixes, fitted to one model. Each raises its label's logit by as much as its own text needs. A
// text whose state is near that text's gets a share of the rise, and all others get none. The
// functions take answers that have their probabilities and their state.
//
// If answers have parts, a fix is the parts that its own text's answer lacks or has too many. A
// text that would get half of a rise or more gets those same corrections.
class Fixes {
 public:
  // `is_served` says whether an answer reaches callers as it is. A fix whose text already gets its
  // label in that way changes nothing.
  static absl::StatusOr<Fixes> Fit(const Predictor& model, const ReferenceStates& reference,
                                   std::span<const Fix> fixes, double min_score,
                                   absl::FunctionRef<bool(const Answer&)> is_served);

  // Applies the nearest fix, and returns whether the answer now has that fix's label. `labels` are
  // the model's.
  bool Apply(std::span<const std::string> labels, std::string_view text, Answer& answer) const;

  // How many of them change anything.
  int active() const;
  size_t bytes() const { return states_.bytes(); }

 private:
  struct Fitted {
    std::string label;
    std::optional<size_t> index;  // Among the model's labels, which may lack it.
    bool active = false;
    double rise = 0;
    float edge = 1;    // The cosine at which its share falls to 0.
    std::string text;  // Only for a task that quotes its text.
    Parts added;
    Parts removed;
  };

  void Correct(const Fitted& fix, std::string_view text, Answer& answer) const;

  const PartsFormat* parts_format_ = nullptr;
  Directions states_;
  std::vector<Fitted> fitted_;
};

}  // namespace noflip
