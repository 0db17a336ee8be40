#include "core/flips/parts.h"

#include <algorithm>
#include <map>

#include "core/data/parts_format.h"

namespace noflip {
namespace {

const Parts& PartsIn(TableCell cell, double min_score) {
  return cell.table.parts(cell.column, cell.row, min_score);
}
Parts MissedParts(TableCell cell, double min_score) {
  return Without(cell.table.true_parts(cell.row), PartsIn(cell, min_score));
}
Parts FalseParts(TableCell cell, double min_score) {
  return Without(PartsIn(cell, min_score), cell.table.true_parts(cell.row));
}

struct PartTally {
  struct Side {
    int given = 0;
    int found = 0;
    int broken = 0;  // Parts that only the other side has right.
  };

  double F1(const Side& side) const {
    return 2.0 * side.found / std::max(1, expected + side.given);
  }

  int expected = 0;
  Side old;
  Side blend;
};

// Adds each part to the tally that `tally_of` gives for it.
void TallyParts(const AnswerTable& table, int column, double min_score,
                absl::FunctionRef<PartTally&(const Part&)> tally_of) {
  for (int row = 0; row < table.rows(); ++row) {
    const Parts& truth = table.true_parts(row);
    for (const Part& part : truth) ++tally_of(part).expected;
    const auto add = [&](PartTally::Side PartTally::* side, int own, int other) {
      for (const Part& part : table.parts(own, row, min_score)) {
        ++(tally_of(part).*side).given;
        (tally_of(part).*side).found += std::ranges::binary_search(truth, part) ? 1 : 0;
      }
      for (const Part& part : BrokenParts({table, other, row}, {table, own, row}, min_score))
        ++(tally_of(part).*side).broken;
    };
    add(&PartTally::old, AnswerTable::kOld, column);
    add(&PartTally::blend, column, AnswerTable::kOld);
  }
}

}  // namespace

Parts BrokenParts(TableCell before, TableCell after, double min_score) {
  const PartsFormat* format = before.table.parts_format(before.row);
  if (format == nullptr || before.table.score(before.column, before.row) < min_score) return {};
  Parts broken = Without(MissedParts(after, min_score), MissedParts(before, min_score));
  if (!format->CountsAbsence()) return broken;
  std::ranges::move(Without(FalseParts(after, min_score), FalseParts(before, min_score)),
                    std::back_inserter(broken));
  return broken;
}

bool Breaks(TableCell before, TableCell after, double min_score) {
  if (after.table.right(after.column, after.row, min_score)) return false;
  return before.table.right(before.column, before.row, min_score) ||
         !BrokenParts(before, after, min_score).empty();
}

bool FindsLabel(TableCell cell, const std::string& label, double min_score) {
  if (cell.table.parts_format(cell.row) == nullptr)
    return cell.table.right(cell.column, cell.row, min_score);
  return std::ranges::count(MissedParts(cell, min_score), label, &Part::label) == 0;
}

v1::PartFlips CountPartFlips(const AnswerTable& table, int column, double min_score) {
  PartTally all;
  TallyParts(table, column, min_score, [&](const Part&) -> PartTally& { return all; });
  v1::PartFlips flips;
  flips.set_expected(all.expected);
  flips.set_found(all.blend.found);
  flips.set_old_found(all.old.found);
  flips.set_negative_flips(all.blend.broken);
  flips.set_positive_flips(all.old.broken);
  flips.set_f1(all.F1(all.blend));
  flips.set_old_f1(all.F1(all.old));
  return flips;
}

void AddPartLabels(const AnswerTable& table, int column, double min_score, v1::Evaluation& result) {
  std::map<std::string, PartTally> tallies;
  TallyParts(table, column, min_score,
             [&](const Part& part) -> PartTally& { return tallies[part.label]; });
  for (const auto& [name, tally] : tallies) {
    v1::LabelFlips& label = *result.add_labels();
    label.set_label(name);
    label.set_rows(tally.expected);
    label.set_correct(tally.blend.found);
    label.set_old_correct(tally.old.found);
    label.set_negative_flips(tally.blend.broken);
    label.set_positive_flips(tally.old.broken);
    label.set_f1(tally.F1(tally.blend));
  }
  std::ranges::stable_sort(*result.mutable_labels(), std::greater(),
                           &v1::LabelFlips::negative_flips);
  const auto macro_f1 = [&](PartTally::Side PartTally::* side) {
    double sum = 0;
    int labels = 0;
    for (const auto& [name, tally] : tallies) {
      sum += tally.F1(tally.*side);
      labels += tally.expected + (tally.*side).given > 0 ? 1 : 0;
    }
    return sum / std::max(1, labels);
  };
  result.set_macro_f1(macro_f1(&PartTally::blend));
  result.set_old_macro_f1(macro_f1(&PartTally::old));
}

std::vector<v1::FlipPair> PartMistakes(TableCell cell, bool only_new, double min_score) {
  Parts missed = MissedParts(cell, min_score);
  const Parts all_false = FalseParts(cell, min_score);
  Parts unpaired = all_false;
  if (const TableCell old{cell.table, AnswerTable::kOld, cell.row}; only_new) {
    missed = Without(missed, MissedParts(old, min_score));
    unpaired = Without(unpaired, FalseParts(old, min_score));
  }
  std::vector<v1::FlipPair> pairs;
  for (const Part& part : missed) {
    v1::FlipPair& pair = pairs.emplace_back();
    pair.set_label(part.label);
    const auto overlaps = [&](const Part& other) { return Overlap(part, other); };
    const auto instead = std::ranges::find_if(all_false, overlaps);
    if (instead == all_false.end()) continue;
    pair.set_answer(instead->label);
    pair.set_other_span(instead->label == part.label);
    std::erase_if(unpaired, overlaps);
  }
  for (const Part& part : unpaired) pairs.emplace_back().set_answer(part.label);
  return pairs;
}

}  // namespace noflip
