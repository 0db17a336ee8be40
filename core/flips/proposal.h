#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/flips/answer_table.h"
#include "noflip/v1/update.pb.h"

namespace noflip {

// The share of the gain from old to new that a blend aims to keep.
inline double TargetShare(bool adds_labels) { return adds_labels ? 0.95 : 0.9; }

struct ProposalTerms {
  v1::AlphaRule rule = v1::ALPHA_RULE_ANCHORED;
  // Take the most accurate alpha that the gate allows, in place of `rule`.
  bool most_accurate = false;
  bool adds_labels = false;
  // There is reason to expect a gain that a small dev set may miss, and a person will decide.
  bool benefit_of_doubt = false;
  double min_score = 0;
  v1::Gate gate;
  // For the gate, as in GateEvidence. There is a point for each column, or none.
  std::vector<v1::Point> live_dev;
  int trained_rows = 0;
  // How many pins each column holds. Empty without pins.
  std::vector<int> pins_held;
  v1::Barrier barrier;  // Empty without one.
  // With any changes of meaning in it, `rule` gives way: alpha must keep them, and the parts of dev
  // weigh the same.
  v1::Conflicts conflicts;
};

struct Proposal {
  int column = 0;
  bool improves = false;
  std::string reason;
  std::optional<v1::GateResult> gate;  // Where the gate has a limit.
};

// Chooses among the columns of a table on the grid of Alpha::OnGrid. The rule says where it would
// like to be; the barrier, the gate, then the pins, move it no further than they must. Keeping what
// is live passes no gate.
Proposal ProposeAlpha(const AnswerTable& dev, const ProposalTerms& terms);

}  // namespace noflip
