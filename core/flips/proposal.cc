#include "core/flips/proposal.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

#include "absl/strings/str_format.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/flips/barrier.h"
#include "core/flips/changes.h"
#include "core/flips/count.h"
#include "core/flips/gate.h"
#include "core/flips/paired.h"

namespace noflip {
namespace {

constexpr int kKeepLive = Alpha::kGridSteps;  // The column of alpha 1.
// The column of alpha 0.4. A small dev set is noisy, so the anchored rule starts here and moves
// only on clear evidence.
constexpr int kAnchor = 8;
constexpr double kRounding = 1e-12;
constexpr std::string_view kNoGainWithinLimits = "no alpha that gains on old is within the limits";

// By how much a blend's accuracy exceeds the target of old + share * (new - old).
PairedDifferences MarginOverTarget(const AnswerTable& dev, int column,
                                   const ProposalOptions& terms) {
  const double share = TargetShare(terms.adds_labels);
  PairedDifferences margin;
  for (int row = 0; row < dev.rows(); ++row) {
    const auto right = [&](int in) { return dev.right(in, row, terms.min_score) ? 1.0 : 0.0; };
    const double old = right(AnswerTable::kOld);
    margin.Add(right(column) - old - share * (right(0) - old));
  }
  return margin;
}

// The threshold rule takes the largest alpha that meets the target. The anchored rule goes below
// the anchor while accuracy is clearly under the target, and above it while accuracy stays clearly
// over. "Clearly" means by one standard error.
int ChooseByRule(const AnswerTable& dev, const std::vector<v1::Point>& points,
                 const ProposalOptions& terms) {
  // Whether the margin is at least this many standard errors.
  const auto clears = [&](int column, double standard_errors) {
    const PairedDifferences margin = MarginOverTarget(dev, column, terms);
    return points[column].correct() > points[column].old_correct() &&
           margin.mean() >= standard_errors * margin.standard_error() - kRounding;
  };
  if (terms.rule == v1::ALPHA_RULE_THRESHOLD) {
    int column = kKeepLive;
    while (column > 0 && !clears(column, 0)) --column;
    return column;
  }
  int column = kAnchor;
  while (column > 0 && !clears(column, -1)) --column;
  if (column < kAnchor) return column;
  while (column < kKeepLive && clears(column + 1, 1)) ++column;
  return column;
}

// Handles the case that new is not ahead of old. If new is within one paired standard error of old,
// returns the first column from the anchor up that is ahead. Otherwise it keeps what is live.
int ChooseWithUncertainGain(const std::vector<v1::Point>& points) {
  const int behind = points[0].old_correct() - points[0].correct();
  if (behind * behind > points[0].negative_flips() + points[0].positive_flips()) return kKeepLive;
  int column = kAnchor;
  while (column < kKeepLive && points[column].correct() <= points[column].old_correct()) ++column;
  return column;
}

v1::GateResult GateAt(int column, const v1::Gate& gate, const std::vector<v1::Point>& points,
                      const ProposalOptions& terms) {
  return ApplyGate(
      gate, points[column],
      {terms.live_dev.empty() ? v1::Point() : terms.live_dev[column], terms.trained_rows});
}

// Returns the columns that pass the gate, and always alpha 1. If the gate has a confidence, alphas
// are tested from 1 downwards until one breaks the flip limit. Testing in that fixed sequence needs
// no correction for multiple comparisons.
std::vector<int> AllowedColumns(const std::vector<v1::Point>& points,
                                const ProposalOptions& terms) {
  const v1::Gate& gate = terms.gate;
  v1::Gate flips_only = gate;
  flips_only.clear_min_accuracy();
  std::vector<int> allowed = {kKeepLive};
  for (int column = kKeepLive - 1; column >= 0; --column) {
    if (gate.has_confidence() && !ApplyGate(flips_only, points[column]).passed()) break;
    if (GateAt(column, gate, points, terms).passed()) allowed.push_back(column);
  }
  return allowed;
}

// Among the columns up to the anchor that keep the changes, returns the largest that is about as
// accurate as the best.
int ChooseKeepingChanges(const std::vector<double>& means, int last_keeping) {
  constexpr double kNoWorse = 0.003;  // A smaller gap in accuracy is treated as noise.
  int column = std::min(kAnchor, last_keeping);
  const double best = *std::max_element(means.begin(), means.begin() + column + 1);
  while (means[column] < best - kNoWorse) --column;
  return column;
}

// The column after each step of the choice. Reason() explains the proposal from these.
struct Choice {
  bool better = false;  // New is ahead of old.
  int by_rule = kKeepLive;
  int wanted = kKeepLive;  // After leaving the barrier.
  int within_gate = kKeepLive;
  int column = kKeepLive;  // After moving to hold the most pins.
  bool improves = false;
  std::string more_pins;  // Why an alpha that holds more pins was passed over, if there is one.
};

Choice Choose(const AnswerTable& dev, const std::vector<v1::Point>& points,
              const ProposalOptions& terms) {
  const bool changes = !terms.conflicts.changes().empty();
  const std::vector<double> means = MeanAccuracyOfParts(terms.conflicts);
  const int last_keeping = changes ? LastStepKeepingChanges(terms.conflicts) : kKeepLive;
  const auto gain = [&](int column) -> double {
    return changes ? means[column] - means[kKeepLive]
                   : points[column].correct() - points[0].old_correct();
  };
  const auto held = [&](int column) {
    return terms.pins_held.empty() ? 0 : terms.pins_held[column];
  };
  const auto inside = [&](int column) { return IsInside(terms.barrier, dev.alpha(column)); };
  // Whether a column is below the barrier, but already no more accurate than new, with more flips.
  const auto approaches_barrier = [&](int column) {
    return dev.alpha(column) <= terms.barrier.low() && gain(column) <= gain(0) &&
           points[column].negative_flips() > points[0].negative_flips();
  };
  std::vector<int> allowed = AllowedColumns(points, terms);
  std::erase_if(allowed, [&](int c) { return inside(c) || (c > last_keeping && c != kKeepLive); });
  // In a tie this takes the first of `allowed`, which is the largest alpha.
  const auto best = [&](const auto& key) { return *std::ranges::max_element(allowed, {}, key); };

  Choice choice{.better = gain(0) > 0};
  if (choice.better) {
    choice.wanted = choice.by_rule =
        changes ? ChooseKeepingChanges(means, last_keeping) : ChooseByRule(dev, points, terms);
    // Alpha moves down, because the gain is on new's side of a barrier.
    while (inside(choice.wanted) || approaches_barrier(choice.wanted) || gain(choice.wanted) <= 0) {
      --choice.wanted;
    }
    choice.within_gate =
        terms.most_accurate
            ? best([&](int c) { return std::tuple(gain(c), -points[c].negative_flips()); })
            : best([&](int c) { return std::tuple(gain(c) > 0, -std::abs(c - choice.wanted)); });
  } else if (terms.allow_uncertain_gain && !changes &&
             std::ranges::count(allowed, ChooseWithUncertainGain(points)) > 0) {
    choice.within_gate = ChooseWithUncertainGain(points);
  }
  if (gain(choice.within_gate) <= 0) choice.within_gate = kKeepLive;

  // Pins never move alpha to a blend that is less accurate than old.
  const int column = best(
      [&](int c) { return std::tuple(gain(c) >= 0, held(c), -std::abs(c - choice.within_gate)); });
  choice.column = column;
  choice.improves = gain(column) > 0 || (gain(column) == 0 && held(column) > held(kKeepLive));

  const int most = *std::ranges::max_element(std::views::iota(0, kKeepLive + 1), {}, [&](int c) {
    return std::tuple(held(c), -std::abs(c - column));
  });
  if (held(most) == held(column)) return choice;
  const char* why = inside(most)                             ? "lies inside the loss barrier"
                    : most > last_keeping                    ? "risks the change of meaning"
                    : std::ranges::count(allowed, most) == 0 ? "is outside the limits"
                                                             : "is less accurate than old";
  choice.more_pins = absl::StrCat(". It holds ", Counted(held(column), "pin"), "; alpha ",
                                  dev.alpha(most), " holds ", held(most), ", but ", why);
  return choice;
}

bool LimitsLeaveNoGain(const Choice& choice) {
  return choice.better && choice.within_gate == kKeepLive && choice.column == kKeepLive;
}

std::string Reason(const Choice& choice, const std::vector<v1::Point>& points,
                   const ProposalOptions& terms) {
  const int column = choice.column;
  const v1::Point& all_new = points[0];
  std::string figures = absl::StrFormat(
      "on dev it fixes %s and breaks %d, where alpha 0 fixes %d and breaks %d",
      Counted(points[column].positive_flips(), "row"), points[column].negative_flips(),
      all_new.positive_flips(), all_new.negative_flips());
  if (column != choice.within_gate) {
    const std::string_view among =
        choice.more_pins.empty() ? "" : ", of those that can be proposed";
    return column == kKeepLive
               ? absl::StrCat("keep what is live: it holds the most pins", among)
               : absl::StrCat("the nearest alpha that holds the most pins", among, "; ", figures);
  }
  if (!choice.better && column != kKeepLive) {
    return absl::StrFormat(
        "dev is too small to tell new from old (%d rows right against %d), so this is a cautious "
        "blend; %s",
        all_new.correct(), all_new.old_correct(), figures);
  }
  const bool changes = !terms.conflicts.changes().empty();
  if (!choice.better && changes) {
    const std::vector<double> means = MeanAccuracyOfParts(terms.conflicts);
    return absl::StrCat("keep what is live: new is no better than old, with ", Percent(means[0]),
                        " right against ", Percent(means[kKeepLive]),
                        " in the mean of dev's parts");
  }
  if (!choice.better) {
    return absl::StrFormat(
        "keep what is live: new is no better than old, with %d of %d dev rows right against %d",
        all_new.correct(), all_new.rows(), all_new.old_correct());
  }
  if (LimitsLeaveNoGain(choice)) return absl::StrCat("keep what is live: ", kNoGainWithinLimits);
  if (terms.most_accurate) {
    return absl::StrCat("the most accurate alpha within the limits; ", figures);
  }
  if (column != choice.wanted)
    return absl::StrCat("the nearest alpha within the limits; ", figures);
  if (column != choice.by_rule) {
    return absl::StrCat("it stays below the loss barrier; ", figures);
  }
  return changes ? "it keeps the change of meaning; " + figures : figures;
}

std::optional<v1::GateResult> FinalGateResult(const Choice& choice,
                                              const std::vector<v1::Point>& points,
                                              const ProposalOptions& terms,
                                              const std::string& reason) {
  const v1::Gate& gate = terms.gate;
  if (LimitsLeaveNoGain(choice)) {
    v1::GateResult result = GateAt(choice.wanted, gate, points, terms);
    result.set_passed(false);
    for (std::string& broken : *result.mutable_reasons()) {
      broken = absl::StrCat("at alpha ", points[choice.wanted].alpha(), ", ", broken);
    }
    result.add_reasons(kNoGainWithinLimits);
    return result;
  }
  if (!HasLimit(gate)) return std::nullopt;
  v1::GateResult result = GateAt(choice.column, gate, points, terms);
  if (choice.column == kKeepLive && result.passed()) {
    result.set_passed(false);  // Alpha 1 breaks nothing, so its passing says nothing.
    result.add_reasons(reason);
  }
  return result;
}

}  // namespace

Proposal ProposeAlpha(const AnswerTable& dev, const ProposalOptions& terms) {
  const std::vector<v1::Point> points = CountAllFlips(dev, terms.min_score);
  const Choice choice = Choose(dev, points, terms);
  const std::string reason = Reason(choice, points, terms) + choice.more_pins;
  return {choice.column, choice.improves, reason, FinalGateResult(choice, points, terms, reason)};
}

Alpha AlphaToReview(Alpha proposed) {
  return proposed == Alpha::Old() ? Alpha::OnGrid(kAnchor) : proposed;
}

}  // namespace noflip
