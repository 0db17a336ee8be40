#include "client/view/comparison.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

using Cells = std::vector<std::string>;

std::string RowsOf(const v1::Point& point, const std::string& dev_dataset) {
  if (dev_dataset.empty()) return Counted(point.rows(), "row");
  return absl::StrCat(Counted(point.rows(), "dev row"), " (", dev_dataset, ")");
}

Cells MethodCells(const v1::Comparison::Entry& entry) {
  const v1::Recipe& recipe = entry.recipe();
  return {entry.update(),
          absl::StrCat(recipe.method().empty() ? "imported" : recipe.method(),
                       If(entry.unlabelled_rows() > 0, ", self-trained")),
          If(recipe.has_strength(), Exact(recipe.strength())),
          If(recipe.soup() > 1, absl::StrCat(recipe.soup())),
          BlendName(entry.blend()),
          Duration(entry.training_seconds())};
}

Cells MethodCells(const v1::Comparison::Ensemble& ensemble) {
  if (ensemble.kind() == v1::Comparison::Ensemble::KIND_NEW_MODELS) {
    return {"all", absl::StrCat(ensemble.models(), " new models"), "", "", "ensemble", ""};
  }
  return {ensemble.updates().empty() ? "" : ensemble.updates(0),
          "old with new",
          "",
          "",
          "ensemble",
          ""};
}

// `line` is an Entry or an Ensemble. One that misses the target accuracy is shown at its most
// accurate point.
template <typename Line>
void AddLine(const Line& line, const v1::Point& first, Table& table) {
  if (line.points().empty()) return;
  const v1::Point point = line.has_matched()
                              ? line.matched()
                              : std::ranges::max(line.points(), {}, &v1::Point::correct);
  std::string relative = If(!line.has_matched(), "below target");
  if (line.has_matched() && first.negative_flips() > 0) {
    relative = absl::StrFormat("%.0f%%", 100.0 * point.negative_flips() / first.negative_flips());
  }
  Cells cells = MethodCells(line);
  cells.insert(cells.end(), {If(point.has_alpha(), AlphaCell(point.alpha())), AccuracyCell(point),
                             absl::StrCat(point.negative_flips()), FlipRateCell(point), relative});
  table.Add(std::move(cells));
}

}  // namespace

std::string DescribeComparison(const v1::Comparison& comparison) {
  if (comparison.entries().empty() || comparison.entries(0).points().empty()) return "";
  const v1::Comparison::Entry& first = comparison.entries(0);
  Table table({{"update"},
               {"method"},
               {"strength", Table::kRight},
               {"soup", Table::kRight},
               {"blend"},
               {"training", Table::kRight},
               {"alpha", Table::kRight},
               {"accuracy (95% CI)"},
               {"broken", Table::kRight},
               {"NFR (95% CI)"},
               {"vs " + first.update(), Table::kRight}});
  for (const auto& entry : comparison.entries()) AddLine(entry, first.matched(), table);
  for (const auto& ensemble : comparison.ensembles()) AddLine(ensemble, first.matched(), table);
  return absl::StrCat(
      "Updates of ", comparison.model(), " from ", comparison.old_checkpoint(), ", on ",
      RowsOf(first.points(0), comparison.dev_dataset()), "\n",
      Fields({{"old's accuracy", Percent(first.points(0).old_accuracy())},
              {"target accuracy", Percent(comparison.target_accuracy())}}),
      "\n", table.Render(),
      "\nEach is at the largest alpha that reaches the target, or else at its most accurate.\n"
      "broken: right in old, wrong now. NFR: broken / all rows. vs: broken, against the first.\n",
      If(!comparison.ensembles().empty(),
         "An ensemble averages several models' probabilities. It cannot be served.\n"),
      MinScoreNote(comparison.min_score()));
}

std::string DescribePlane(const v1::Plane& plane) {
  if (plane.checkpoints().empty()) return "";
  Table table({{"checkpoint"},
               {"x", Table::kRight},
               {"y", Table::kRight},
               {"loss", Table::kRight},
               {"accuracy (95% CI)"},
               {"NFR (95% CI)"}});
  for (const v1::Plane::Place& place : plane.checkpoints()) {
    table.Add({place.checkpoint(), Score(place.x()), Score(place.y()), Score(place.loss()),
               AccuracyCell(place.point()), FlipRateCell(place.point())});
  }
  return absl::StrCat("A plane of ", plane.model(), ", on ",
                      RowsOf(plane.checkpoints(0).point(), plane.dev_dataset()), "\n\n",
                      table.Render(), "\nIts ", Counted(plane.grid_size(), "place"),
                      " are in --json; `noflip report --plane` draws them.\n");
}

}  // namespace noflip::client
