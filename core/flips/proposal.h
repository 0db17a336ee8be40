#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/flips/answer_table.h"
#include "noflip/v1/update.pb.h"

namespace noflip {

// The share of new's accuracy gain over old that a blend aims to keep.
inline double TargetShare(bool adds_labels) { return adds_labels ? 0.95 : 0.9; }

struct ProposalOptions {
  v1::AlphaRule rule = v1::ALPHA_RULE_ANCHORED;
  // Take the most accurate alpha that the gate allows, in place of `rule`.
  bool most_accurate = false;
  bool adds_labels = false;
  // Propose a blend even if new is not measurably better. Callers set this when they expect a gain
  // that a small dev set may miss, and a person will review the proposal.
  bool allow_uncertain_gain = false;
  double min_score = 0;
  v1::Gate gate;
  // These two are as in GateEvidence. `live_dev` has a point for each column, or is empty.
  std::vector<v1::Point> live_dev;
  int trained_rows = 0;
  // The number of pins that each column answers correctly. It is empty if there are no pins.
  std::vector<int> pins_held;
  v1::Barrier barrier;  // The default message means that there is none.
  // If this holds any changes of meaning, `rule` is not used. Alpha must then keep the changes, and
  // accuracy is averaged over the parts of dev (see changes.h).
  v1::Conflicts conflicts;
};

struct Proposal {
  int column = 0;
  bool improves = false;
  std::string reason;
  std::optional<v1::GateResult> gate;  // Set if the gate has a limit.
};

// Proposes an alpha among the columns of `dev`, which must be those of Alpha::OnGrid. The rule
// picks a starting alpha. The barrier, the gate and the pins, in that order, then move it no
// further than they must. A proposal of alpha 1, which keeps what is live, never passes a gate.
Proposal ProposeAlpha(const AnswerTable& dev, const ProposalOptions& terms);

// The alpha to try on real requests. That is the proposed one, unless it keeps what is live, which
// a single flip among few dev rows can cause.
Alpha AlphaToReview(Alpha proposed);

}  // namespace noflip
