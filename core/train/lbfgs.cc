#include "core/train/lbfgs.h"

#include <cmath>
#include <deque>
#include <numeric>
#include <ranges>

namespace noflip {
namespace {

using Vector = std::vector<double>;

constexpr size_t kHistory = 8;
// A step must gain this share of what the slope promises (Armijo's condition).
constexpr double kSufficientDecrease = 1e-4;
// The objective is computed in fp32, so a smaller relative gain is rounding.
constexpr double kTolerance = 1e-6;

double InnerProduct(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Returns a + factor * b.
Vector Plus(Vector a, double factor, const Vector& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

// One step, and how the gradient changed over it.
struct Correction {
  Vector step;
  Vector change;
  double curvature = InnerProduct(step, change);
};

// Multiplies the gradient by the estimate of the inverse Hessian, in the usual two loops.
Vector Precondition(Vector gradient, const std::deque<Correction>& history) {
  Vector shares;
  for (const Correction& past : std::views::reverse(history)) {
    shares.push_back(InnerProduct(past.step, gradient) / past.curvature);
    gradient = Plus(std::move(gradient), -shares.back(), past.change);
  }
  const double scale =
      history.empty()
          ? 1 / std::sqrt(InnerProduct(gradient, gradient))
          : history.back().curvature / InnerProduct(history.back().change, history.back().change);
  for (double& value : gradient) value *= scale;
  for (const Correction& past : history) {
    const double share = shares.back() - InnerProduct(past.change, gradient) / past.curvature;
    gradient = Plus(std::move(gradient), share, past.step);
    shares.pop_back();
  }
  return gradient;
}

}  // namespace

absl::StatusOr<Vector> MinimizeLbfgs(Objective objective, Vector x, int max_evaluations) {
  Vector gradient(x.size());
  ASSIGN_OR_RETURN(double value, objective(x, gradient));
  std::deque<Correction> history;
  Vector ascent = Precondition(gradient, history);
  double length = 1;
  for (int done = 1; done < max_evaluations; ++done) {
    const double promised = length * InnerProduct(gradient, ascent);
    if (!(promised > kTolerance * std::abs(value))) break;
    Vector next = Plus(x, -length, ascent);
    Vector next_gradient(x.size());
    ASSIGN_OR_RETURN(const double next_value, objective(next, next_gradient));
    if (!(next_value <= value - kSufficientDecrease * promised)) {
      length /= 2;
      continue;
    }
    Correction correction{Plus(next, -1, x), Plus(next_gradient, -1, gradient)};
    if (correction.curvature > 0) history.push_back(std::move(correction));
    if (history.size() > kHistory) history.pop_front();
    x = std::move(next);
    gradient = std::move(next_gradient);
    value = next_value;
    ascent = Precondition(gradient, history);
    length = 1;
  }
  return x;
}

}  // namespace noflip
