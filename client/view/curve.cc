#include "client/view/curve.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "client/view/conflicts.h"
#include "client/view/figures.h"
#include "client/view/table.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

class CurveTable {
 public:
  explicit CurveTable(std::optional<double> proposed, v1::Barrier barrier = {})
      : proposed_(proposed), barrier_(std::move(barrier)) {}

  void Add(const v1::Point& point, const std::string& new_labels = "", const std::string& pins = "",
           const std::string& loss = "", const std::string& live_nfr = "") {
    const double alpha = point.alpha();
    const bool inside = alpha > barrier_.low() && alpha < barrier_.high();
    const std::string end = alpha == 0 ? "all new" : alpha == 1 ? "all old" : If(inside, "barrier");
    table_.Add({AlphaCell(alpha), Percent(point.accuracy()),
                IntervalCell(point.accuracy_interval()), absl::StrCat(point.correct()),
                absl::StrCat(point.positive_flips()), absl::StrCat(point.negative_flips()),
                Percent(point.negative_flip_rate()),
                IntervalCell(point.negative_flip_rate_interval()), live_nfr, loss, new_labels, pins,
                alpha == proposed_ ? "<- proposed" : end});
  }

  std::string Render(double min_score) const {
    return absl::StrCat(
        "\n", table_.Render(),
        "\nfixed: wrong in old, right now. broken: right in old, wrong now. NFR: broken / all "
        "rows.\n",
        MinScoreNote(min_score));
  }

 private:
  std::optional<double> proposed_;
  v1::Barrier barrier_;
  Table table_{{{"alpha", Table::kRight},
                {"accuracy", Table::kRight},
                {"95% CI", Table::kRight},
                {"right", Table::kRight},
                {"fixed", Table::kRight},
                {"broken", Table::kRight},
                {"NFR", Table::kRight},
                {"95% CI", Table::kRight},
                {"NFR on live's dev", Table::kRight},
                {"loss", Table::kRight},
                {"new labels right", Table::kRight},
                {"pins held", Table::kRight},
                {""}}};
};

std::string NewLabelsRight(const v1::Update& update, int point) {
  int right = 0;
  int rows = 0;
  for (const v1::AddedLabel& label : update.added_labels()) {
    if (point < label.correct_size()) right += label.correct(point);
    rows += label.rows();
  }
  return If(rows > 0, absl::StrCat(right, "/", rows));
}

std::string PinsHeld(const v1::Update& update, int point) {
  int held = 0;
  int binding = 0;
  for (const v1::PinCurve& pin : update.pins()) {
    binding += !pin.stale();
    held += !pin.stale() && point < pin.held_size() && pin.held(point);
  }
  return If(binding > 0, absl::StrCat(held, "/", binding));
}

// The NFR on the live model's own dev rows. It is shown only where a flip limit applied, and where
// those rows differ from the update's dev rows.
std::string LiveDevRate(const v1::Update& update, int point) {
  if (!update.gate().gate().has_max_nfr() || point >= update.live_dev_points_size()) return "";
  const v1::Point& own = update.live_dev_points(point);
  const v1::Point& all = update.points(point);
  return If(own.rows() != all.rows() || own.old_correct() != all.old_correct(),
            Percent(own.negative_flip_rate()));
}

std::string DescribeBlend(const v1::Update& update) {
  if (!update.has_guard()) return If(update.blend() == v1::BLEND_KIND_FISHER, "Fisher-weighted");
  return "guarded" + If(update.guard().weight_share() == 0,
                        ", with new's weights alone, since the two sides do not blend well");
}

std::string Origin(const v1::Update& update) {
  Strings added;
  for (const v1::AddedLabel& label : update.added_labels()) added.Add(Quoted(label.label()));
  Strings renamed;
  Strings retired;
  for (const v1::Rename& rename : update.renames()) {
    const std::string& to = rename.new_label();
    (to.empty() ? retired : renamed)
        .Add(Quoted(rename.label()) + If(!to.empty(), " to " + Quoted(to)));
  }
  const std::string rows = absl::StrCat(
      update.train_rows(), " (", update.added_rows(), " new",
      If(update.relabelled_rows() > 0, absl::StrCat(", ", update.relabelled_rows(), " relabelled")),
      ")");
  return Fields(
      {{"blend", DescribeBlend(update)},
       {"train rows", If(update.train_rows() > 0, rows)},
       {"dev rows", If(!update.points().empty(), absl::StrCat(ProposedPoint(update).rows(), " (",
                                                              update.dev_dataset(), ")"))},
       {"new labels", List(added, 5)},
       {"renamed", List(renamed)},
       {"retired", List(retired)}});
}

std::string BarrierNote(const v1::Update& update) {
  return If(update.has_barrier(),
            absl::StrCat("There is a loss barrier: ", Printable(update.barrier().summary()),
                         ".\nCheckpoints blend well when new was fine-tuned from old. Releasing an "
                         "alpha inside needs --allow barrier.\n\n"));
}

}  // namespace

std::string DescribeUpdate(const v1::Update& update) {
  CurveTable table(update.proposed_alpha(), update.barrier());
  for (int i = 0; i < update.points_size(); ++i) {
    const bool off_grid = i > 0 && update.points(i - 1).alpha() < update.proposed_alpha() &&
                          update.proposed_alpha() < update.points(i).alpha();
    if (off_grid && update.has_proposed_point()) table.Add(update.proposed_point());
    if (i % 2 == 1 && update.points(i).alpha() != update.proposed_alpha()) continue;
    table.Add(update.points(i), NewLabelsRight(update, i), PinsHeld(update, i),
              update.has_barrier() && i < update.losses_size() ? Score(update.losses(i)) : "",
              LiveDevRate(update, i));
  }
  return absl::StrCat("Update ", update.id(), " of ", update.model(), ": from ",
                      update.old_checkpoint(), " (old) to ", update.new_checkpoint(), " (new)\n",
                      Origin(update), table.Render(update.min_score()), "\n",
                      DescribeConflicts(update), BarrierNote(update), "Proposed alpha ",
                      Exact(update.proposed_alpha()), ": ", Printable(update.proposal()), "\n");
}

std::string DescribeSweep(const v1::Sweep& sweep) {
  CurveTable table(sweep.has_proposed_alpha() ? std::optional(sweep.proposed_alpha())
                                              : std::nullopt);
  for (const v1::Point& point : sweep.points()) table.Add(point);
  return absl::StrCat("Update ", sweep.update(), " of ", sweep.model(), " on ",
                      Counted(sweep.points().empty() ? 0 : sweep.points(0).rows(), "row"), "\n",
                      table.Render(sweep.min_score()));
}

v1::Point ProposedPoint(const v1::Update& update) {
  if (update.has_proposed_point()) return update.proposed_point();
  const auto point = std::ranges::find(update.points(), update.proposed_alpha(), &v1::Point::alpha);
  return point == update.points().end() ? v1::Point() : *point;
}

}  // namespace noflip::client
