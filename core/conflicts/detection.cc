#include "core/conflicts/detection.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/conflicts/disagreements.h"

namespace noflip {
namespace {

constexpr size_t kLeastErrors = 5;
constexpr size_t kLeastAlike = 4;
constexpr double kLeastShareAlike = 0.015;  // Below this, wrong labels are as likely a cause.
constexpr double kShareAlikeOfHalf = 0.25;  // If half of the rows are of the errors' kind.
constexpr double kLeastPlainShare = 0.6;

class Detector {
 public:
  Detector(const Blend& live, const Search& search, std::vector<Answer> answers, const Pace& pace)
      : search_(search),
        known_(live.labels().begin(), live.labels().end()),
        answers_(std::move(answers)),
        groups_(GroupDisagreements(search.new_rows, answers_, known_, search.affected)),
        likeness_(live, pace) {
    for (const v1::Row& row : search.old_rows) {
      const std::vector<std::string> labels = LabelsIn(row.label());
      for (const std::string& label : std::set(labels.begin(), labels.end()))
        old_rows_[label].push_back(&row);
    }
  }

  absl::StatusOr<Findings> Find() {
    const bool marked = std::ranges::any_of(search_.new_rows, &v1::Row::changed);
    const bool told = marked || !search_.affected.empty();
    Findings found;
    for (const auto& [label, rows] : told ? Disagreements() : groups_) {
      ASSIGN_OR_RETURN(Change change, ByEvidence(label, rows));
      if (!change.sources.empty()) found.changes.push_back(std::move(change));
    }
    if (found.changes.empty() && (told || search_.expected)) found.changes = OnTrust(marked);
    for (Change& change : found.changes) change.plain_sources = PlainSources(change);
    if (!found.changes.empty()) found.samples = NewSamples(found.changes);
    for (size_t i = 0; i < found.changes.size(); ++i) RETURN_IF_ERROR(TopUp(i, found));
    return found;
  }

 private:
  const std::string& AnswerTo(const v1::Row& row) const {
    return answers_[std::distance(search_.new_rows.data(), &row)].label;
  }

  // The old rows with `source`, but with neither `change`'s label nor another of its sources.
  RowPointers OldRows(const std::string& source, const Change& change) {
    RowPointers rows = old_rows_[source];
    std::erase_if(rows, [&](const v1::Row* row) {
      return std::ranges::any_of(LabelsIn(row->label()), [&](const std::string& label) {
        return label != source && (label == change.label || change.sources.contains(label));
      });
    });
    return rows;
  }

  RowPointers NewRowsThatKeep(const std::string& source, const std::string& label) const {
    RowPointers rows;
    for (const v1::Row& row : search_.new_rows) {
      const std::vector<std::string> labels = LabelsIn(row.label());
      if (std::ranges::count(labels, source) > 0 && std::ranges::count(labels, label) == 0)
        rows.push_back(&row);
    }
    return rows;
  }

  absl::StatusOr<bool> Conflicts(const RowPointers& errors, const std::string& source,
                                 const Change& change) {
    const RowPointers wrong = OldRows(source, change);
    const RowPointers& right = old_rows_[change.label];
    ASSIGN_OR_RETURN(const Likeness::Ranking ranking, likeness_.Rank(errors, wrong, right));
    const double alike_and_wrong = ranking.share() * static_cast<double>(wrong.size());
    const double alike_and_right = ranking.others_alike * static_cast<double>(right.size());
    if (ranking.alike < kLeastAlike || ranking.share() < kLeastShareAlike ||
        ranking.others_alike > 0.25 || 4 * alike_and_right > alike_and_wrong) {
      return false;
    }
    // Where the new rows give such texts both labels, one of the two is a slip.
    const RowPointers kept = NewRowsThatKeep(source, change.label);
    // Old rows that are mostly of the errors' kind give no direction to tell the two apart by.
    const bool by_kept = ranking.share() >= kShareAlikeOfHalf && kept.size() >= kLeastErrors;
    ASSIGN_OR_RETURN(const Likeness::Ranking among_new,
                     by_kept ? likeness_.Rank(errors, kept) : likeness_.Rank(errors, wrong, kept));
    const double kept_alike = by_kept ? among_new.share() : among_new.others_alike;
    return 4 * kept_alike * static_cast<double>(kept.size()) <= static_cast<double>(errors.size());
  }

  // Once one source is certain, all of the label's errors vouch for those with too few of their
  // own.
  absl::StatusOr<Change> ByEvidence(const std::string& label, const BySource& by_source) {
    Change change{label};
    std::vector<std::pair<std::string, RowPointers>> groups(by_source.begin(), by_source.end());
    std::ranges::stable_sort(groups, std::greater(),
                             [](const auto& group) { return group.second.size(); });
    for (const auto& [source, errors] : groups) {
      const bool few = errors.size() < kLeastErrors;
      if (few && (change.sources.empty() || errors.size() < 2)) break;
      ASSIGN_OR_RETURN(const bool conflicts,
                       Conflicts(few ? AllOf(by_source) : errors, source, change));
      if (conflicts) change.sources.insert(source);
    }
    return change;
  }

  // Leaves out the small groups, which are ordinary errors.
  Changes OnTrust(bool marked) const {
    size_t largest = 0;
    for (const auto& [label, rows] : groups_) largest = std::max(largest, AllOf(rows).size());
    Changes changes;
    std::set<std::string> unused = search_.affected;
    for (const auto& [label, by_source] : groups_) {
      const size_t rows = AllOf(by_source).size();
      const size_t least = marked ? 1 : kLeastErrors;
      if (known_.contains(label) && (rows < least || 5 * rows < largest)) continue;
      Change change{label};
      for (const auto& [source, errors] : by_source) {
        if (10 * errors.size() < rows && !search_.affected.contains(source)) continue;
        change.sources.insert(source);
        unused.erase(source);
      }
      if (!change.sources.empty()) changes.push_back(std::move(change));
    }
    for (Change& change : changes) change.sources.insert(unused.begin(), unused.end());
    return changes;
  }

  // Those for which the live model's answers, renamed, are mostly right.
  std::set<std::string> PlainSources(const Change& change) const {
    if (!LooksLikeTree(answers_[0].label)) return change.sources;
    std::set<std::string> plain;
    for (const auto& [source, rows] : groups_.at(change.label)) {
      if (!change.sources.contains(source) || IsSlot(source) != IsSlot(change.label)) continue;
      const Change trial{change.label, {source}, {source}};
      double tried = 0;
      double right = 0;
      for (const v1::Row* row : rows) {
        const std::optional<std::string> renamed = trial.Relabel(AnswerTo(*row));
        tried += renamed.has_value();
        right += renamed == row->label();
      }
      if (right >= std::max(3.0, kLeastPlainShare * tried)) plain.insert(source);
    }
    return plain;
  }

  std::vector<Sample> NewSamples(const Changes& changes) const {
    std::vector<Sample> samples;
    for (const v1::Row& row : search_.new_rows) {
      const std::string& answer = AnswerTo(row);
      const auto shown = std::ranges::find_if(changes, [&](const Change& change) {
        if (row.has_changed() && !row.changed()) return false;
        if (change.sources.contains(change.label) && !row.changed()) return false;
        return change.Leads(answer, row.label()) &&
               (change.SourceIn(answer) || !known_.contains(change.label));
      });
      if (shown != changes.end()) {
        samples.push_back({row, shown - changes.begin()});
      } else if (!row.changed() && MayAffect(changes, row.label())) {
        samples.push_back({row});
      }
    }
    return samples;
  }

  absl::Status TopUp(size_t index, Findings& found) {
    const Change& change = found.changes[index];
    const BySource& errors = groups_.at(change.label);
    for (const std::string& source : change.sources) {
      const size_t unchanged = std::ranges::count_if(found.samples, [&](const Sample& sample) {
        return !sample.change && change.SourceIn(sample.row.label()) == source;
      });
      const size_t wanted =
          std::max(kLeastErrors, errors.contains(source) ? errors.at(source).size() : 0);
      if (2 * unchanged >= wanted) continue;
      ASSIGN_OR_RETURN(Likeness::Ranking ranking,
                       likeness_.Rank(AllOf(errors), OldRows(source, {change.label})));
      const double sound = 1 - 2 * ranking.share();
      if (sound < 0.25) continue;  // Nearly all of the label has moved.
      ranking.rows.resize(
          static_cast<size_t>(0.8 * sound * static_cast<double>(ranking.rows.size())));
      for (const v1::Row* row : Spread(ranking.rows, wanted - unchanged))
        found.samples.push_back({*row});
    }
    return absl::OkStatus();
  }

  const Search& search_;
  const std::set<std::string> known_;
  const std::vector<Answer> answers_;
  const Disagreements groups_;
  Likeness likeness_;
  std::map<std::string, RowPointers> old_rows_;  // By each label in them.
};

}  // namespace

absl::StatusOr<Findings> FindChanges(const Blend& live, const Search& search, const Pace& pace) {
  ASSIGN_OR_RETURN(std::vector<Answer> answers, AnswerTexts(live, TextsOf(search.new_rows), pace));
  return Detector(live, search, std::move(answers), pace).Find();
}

}  // namespace noflip
