#include "core/flips/proposal.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "absl/strings/str_format.h"
#include "core/base/printable.h"
#include "core/flips/count.h"
#include "core/flips/gate.h"

namespace noflip {
namespace {

constexpr int kKeepLive = Alpha::kGridSteps;
constexpr int kAnchor = 8;  // Alpha 0.4.
constexpr double kRounding = 1e-12;

// By how much a blend's accuracy exceeds the target of old + share * (new - old).
struct Margin {
  double mean = 0;
  double standard_error = 0;  // Paired: from each row's own difference.
};

Margin MarginOverTarget(const AnswerTable& dev, int column, const ProposalTerms& terms) {
  const double share = terms.adds_labels ? 0.95 : 0.9;
  double sum = 0;
  double squares = 0;
  for (int row = 0; row < dev.rows(); ++row) {
    const auto right = [&](int in) { return dev.right(in, row, terms.min_score) ? 1.0 : 0.0; };
    const double old = right(AnswerTable::kOld);
    const double difference = right(column) - old - share * (right(0) - old);
    sum += difference;
    squares += difference * difference;
  }
  const double rows = dev.rows();
  const double variance = std::max(0.0, squares - sum * sum / rows) / std::max(1.0, rows - 1);
  return {sum / rows, std::sqrt(variance / rows)};
}

int ByRule(const AnswerTable& dev, const std::vector<v1::Point>& points,
           const ProposalTerms& terms) {
  // Whether the margin is at least this many standard errors.
  const auto clears = [&](int column, double errors) {
    const Margin margin = MarginOverTarget(dev, column, terms);
    return points[column].correct() > points[column].old_correct() &&
           margin.mean >= errors * margin.standard_error - kRounding;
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

// Where new is not ahead of old, but within one paired standard error of it: the first column from
// the anchor up that is ahead.
int InDoubt(const std::vector<v1::Point>& points) {
  const int behind = points[0].negative_flips() - points[0].positive_flips();
  if (behind * behind > points[0].negative_flips() + points[0].positive_flips()) return kKeepLive;
  int column = kAnchor;
  while (column < kKeepLive && points[column].correct() <= points[column].old_correct()) ++column;
  return column;
}

// Keeping what is live is always allowed. Under a confidence, alphas are tested from 1 downwards
// until one breaks the flip limit, which spends that confidence only once.
std::vector<int> Allowed(const std::vector<v1::Point>& points, const v1::Gate& gate) {
  v1::Gate flips_only = gate;
  flips_only.clear_min_accuracy();
  std::vector<int> allowed = {kKeepLive};
  for (int column = kKeepLive - 1; column >= 0; --column) {
    if (gate.has_confidence() && !ApplyGate(flips_only, points[column]).passed()) break;
    if (ApplyGate(gate, points[column]).passed()) allowed.push_back(column);
  }
  return allowed;
}

std::string Figures(const v1::Point& point, const v1::Point& all_new) {
  return absl::StrFormat("on dev it fixes %s and breaks %d, where alpha 0 fixes %d and breaks %d",
                         Counted(point.positive_flips(), "row"), point.negative_flips(),
                         all_new.positive_flips(), all_new.negative_flips());
}

}  // namespace

Proposal ProposeAlpha(const AnswerTable& dev, const ProposalTerms& terms) {
  std::vector<v1::Point> points;
  points.reserve(dev.blends());
  for (int i = 0; i < dev.blends(); ++i) points.push_back(CountFlips(dev, i, terms.min_score));
  const auto gain = [&](int column) { return points[column].correct() - points[0].old_correct(); };
  const auto held = [&](int column) {
    return terms.pins_held.empty() ? 0 : terms.pins_held[column];
  };
  const std::vector<int> allowed = Allowed(points, terms.gate);
  // Of equals, the first of `allowed`: the largest alpha.
  const auto best = [&](const auto& merit) {
    return *std::ranges::max_element(allowed, {}, merit);
  };

  const bool better = gain(0) > 0;
  const int wanted = better ? ByRule(dev, points, terms) : kKeepLive;
  int within_gate = kKeepLive;
  if (better && terms.most_accurate) {
    within_gate = best([&](int c) { return std::tuple(gain(c), -points[c].negative_flips()); });
  } else if (better) {
    within_gate = best([&](int c) { return std::tuple(gain(c) > 0, -std::abs(c - wanted)); });
  } else if (terms.benefit_of_doubt && std::ranges::count(allowed, InDoubt(points)) > 0) {
    within_gate = InDoubt(points);
  }
  if (gain(within_gate) <= 0) within_gate = kKeepLive;

  Proposal proposal;
  // No pin is worth an alpha that is worse than old.
  const int column =
      best([&](int c) { return std::tuple(gain(c) >= 0, held(c), -std::abs(c - within_gate)); });
  proposal.column = column;
  proposal.improves = gain(column) > 0 || (gain(column) == 0 && held(column) > held(kKeepLive));
  if (HasLimit(terms.gate)) proposal.gate = ApplyGate(terms.gate, points[column]);

  const std::string figures = Figures(points[column], points[0]);
  if (column != within_gate) {
    proposal.reason = column == kKeepLive
                          ? "keep what is live: every other alpha holds fewer pins"
                          : absl::StrCat("the nearest alpha that holds the most pins; ", figures);
  } else if (!better && column != kKeepLive) {
    proposal.reason = absl::StrFormat(
        "dev is too small to tell new from old (%d rows right against %d), so this is a cautious "
        "blend; %s",
        points[0].correct(), points[0].old_correct(), figures);
  } else if (!better) {
    proposal.reason = absl::StrFormat(
        "keep what is live: new is no better than old, with %d of %d dev rows right against %d",
        points[0].correct(), dev.rows(), points[0].old_correct());
  } else if (column == kKeepLive) {
    proposal.reason = "keep what is live: no alpha that gains on old is within the limits";
    proposal.gate = ApplyGate(terms.gate, points[wanted]);
    proposal.gate->set_passed(false);
    for (std::string& reason : *proposal.gate->mutable_reasons()) {
      reason = absl::StrCat("at alpha ", points[wanted].alpha(), ", ", reason);
    }
    proposal.gate->add_reasons("no alpha that gains on old is within the limits");
  } else if (terms.most_accurate) {
    proposal.reason = absl::StrCat("the most accurate alpha within the limits; ", figures);
  } else if (column != wanted) {
    proposal.reason = absl::StrCat("the nearest alpha within the limits; ", figures);
  } else {
    proposal.reason = figures;
  }
  if (column == kKeepLive && proposal.gate && proposal.gate->passed()) {
    proposal.gate->set_passed(false);  // Alpha 1 breaks nothing, so its passing says nothing.
    proposal.gate->add_reasons(proposal.reason);
  }
  return proposal;
}

}  // namespace noflip
