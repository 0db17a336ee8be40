#include "core/conflicts/detection.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/conflicts/disagreements.h"

namespace noflip {
namespace {

// Fewer errors of one kind, or fewer old rows like them, can be chance.
constexpr size_t kMinErrors = 5;
constexpr size_t kMinAlike = 4;
// If a smaller share of a label's old rows is like the errors, wrong labels are as likely a cause.
// A higher bound would miss a small class that splits off a large one.
constexpr double kMinShareAlike = 0.015;
// Half of the rows of the errors' kind count as alike, so this share means half of all rows.
constexpr double kShareAlikeOfHalf = 0.25;
// Rows like the errors must have the old label this many times as often as the new one, among the
// old rows, and the reverse among the new rows. Otherwise the labels overlap, and nothing changed.
constexpr double kMinMajority = 4;
// A classifier was trained to give the texts of a split their old label, and nearly always does. If
// it gives this share of an added label's rows one unrelated label, they are a new kind of text.
constexpr double kMaxUnrelatedShare = 0.2;
// A tree is relabelled by renaming one label only if that is right for this share of the errors.
constexpr double kMinPlainShare = 0.6;

class Detector {
 public:
  Detector(const ModelPredictor& live, const DetectionInputs& inputs, std::vector<Answer> answers,
           const ProgressCallback& progress)
      : inputs_(inputs),
        known_(live.labels().begin(), live.labels().end()),
        answers_(std::move(answers)),
        groups_(GroupDisagreements(inputs.new_rows, answers_, known_, inputs.affected)),
        similarity_(live, progress) {
    for (const v1::Row& row : inputs.old_rows) {
      const std::vector<std::string> labels = LabelsIn(row.label());
      for (const std::string& label : std::set(labels.begin(), labels.end()))
        old_rows_[label].push_back(&row);
    }
  }

  absl::StatusOr<Detection> Find() {
    const bool marked = std::ranges::any_of(inputs_.new_rows, &v1::Row::changed);
    const bool declared = marked || !inputs_.affected.empty();
    Detection found;
    for (const auto& [label, rows] : declared ? Disagreements() : groups_) {
      ASSIGN_OR_RETURN(Change change, DetectFromEvidence(label, rows));
      if (!change.sources.empty()) found.changes.push_back(std::move(change));
    }
    if (found.changes.empty() && (declared || inputs_.expected))
      found.changes = DetectAsDeclared(marked);
    for (Change& change : found.changes) change.plain_sources = PlainSources(change);
    if (!found.changes.empty()) found.samples = NewSamples(found.changes);
    for (size_t i = 0; i < found.changes.size(); ++i) RETURN_IF_ERROR(TopUp(i, found));
    return found;
  }

 private:
  const std::string& AnswerTo(const v1::Row& row) const {
    return answers_[std::distance(inputs_.new_rows.data(), &row)].label;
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
    for (const v1::Row& row : inputs_.new_rows) {
      const std::vector<std::string> labels = LabelsIn(row.label());
      if (std::ranges::count(labels, source) > 0 && std::ranges::count(labels, label) == 0)
        rows.push_back(&row);
    }
    return rows;
  }

  // Whether old rows that are like `errors` still have the label `source`.
  absl::StatusOr<bool> OldRowsConflict(const RowPointers& errors, const std::string& source,
                                       const Change& change) {
    const RowPointers wrong = OldRows(source, change);
    const RowPointers& right = old_rows_[change.label];
    ASSIGN_OR_RETURN(const CentroidSimilarity::Ranking ranking,
                     similarity_.Rank(errors, wrong, right));
    const double alike_and_wrong = ranking.share() * static_cast<double>(wrong.size());
    const double alike_and_right = ranking.others_alike * static_cast<double>(right.size());
    if (ranking.alike < kMinAlike || ranking.share() < kMinShareAlike ||
        ranking.others_alike > kShareAlikeOfHalf ||
        kMinMajority * alike_and_right > alike_and_wrong) {
      return false;
    }
    // If the new rows give such texts both labels, one of the two is a labelling mistake.
    const RowPointers kept = NewRowsThatKeep(source, change.label);
    // Old rows that are mostly of the errors' kind give no direction to tell the two apart by.
    const bool by_kept = ranking.share() >= kShareAlikeOfHalf && kept.size() >= kMinErrors;
    ASSIGN_OR_RETURN(
        const CentroidSimilarity::Ranking among_new,
        by_kept ? similarity_.Rank(errors, kept) : similarity_.Rank(errors, wrong, kept));
    const double kept_alike = by_kept ? among_new.share() : among_new.others_alike;
    return kMinMajority * kept_alike * static_cast<double>(kept.size()) <=
           static_cast<double>(errors.size());
  }

  // Tests each old label that the live model gave these rows. Once one is confirmed, a label with
  // too few errors of its own is tested with all the errors.
  absl::StatusOr<Change> DetectFromEvidence(const std::string& label, const BySource& by_source) {
    Change change{label};
    std::vector<std::pair<std::string, RowPointers>> groups(by_source.begin(), by_source.end());
    std::ranges::stable_sort(groups, std::greater(),
                             [](const auto& group) { return group.second.size(); });
    for (const auto& [source, errors] : groups) {
      const bool few = errors.size() < kMinErrors;
      if (few && (change.sources.empty() || errors.size() < 2)) break;
      ASSIGN_OR_RETURN(const bool conflicts,
                       OldRowsConflict(few ? AllOf(by_source) : errors, source, change));
      if (conflicts) change.sources.insert(source);
    }
    if (IsNewKindOfText(change, by_source)) change.sources.clear();
    return change;
  }

  bool IsNewKindOfText(const Change& change, const BySource& by_source) const {
    if (known_.contains(change.label) || !IsPlainLabel(answers_[0].label)) return false;
    const double most = kMaxUnrelatedShare * static_cast<double>(AllOf(by_source).size());
    return std::ranges::any_of(by_source, [&](const auto& group) {
      const auto& [source, errors] = group;
      return !change.sources.contains(source) && errors.size() >= kMinErrors &&
             static_cast<double>(errors.size()) >= most;
    });
  }

  // For a caller who says that there is a change. Groups with under a fifth of the largest one's
  // rows, and sources with under a tenth of their group, are ordinary errors.
  Changes DetectAsDeclared(bool marked) const {
    size_t largest = 0;
    for (const auto& [label, rows] : groups_) largest = std::max(largest, AllOf(rows).size());
    Changes changes;
    std::set<std::string> unused = inputs_.affected;
    for (const auto& [label, by_source] : groups_) {
      const size_t rows = AllOf(by_source).size();
      const size_t least = marked ? 1 : kMinErrors;
      if (known_.contains(label) && (rows < least || 5 * rows < largest)) continue;
      Change change{label};
      for (const auto& [source, errors] : by_source) {
        if (10 * errors.size() < rows && !inputs_.affected.contains(source)) continue;
        change.sources.insert(source);
        unused.erase(source);
      }
      if (!change.sources.empty()) changes.push_back(std::move(change));
    }
    for (Change& change : changes) change.sources.insert(unused.begin(), unused.end());
    return changes;
  }

  // Returns the sources for which renaming the label mostly corrects the live model's answers.
  std::set<std::string> PlainSources(const Change& change) const {
    if (IsPlainLabel(answers_[0].label)) return change.sources;
    std::set<std::string> plain;
    for (const auto& [source, rows] : groups_.at(change.label)) {
      if (!change.sources.contains(source) || IsInnerLabel(source) != IsInnerLabel(change.label))
        continue;
      const Change trial{change.label, {source}, {source}};
      double tried = 0;
      double right = 0;
      for (const v1::Row* row : rows) {
        const std::optional<std::string> renamed = trial.Relabel(AnswerTo(*row));
        tried += renamed.has_value();
        right += renamed == row->label();
      }
      if (right >= std::max(3.0, kMinPlainShare * tried)) plain.insert(source);
    }
    return plain;
  }

  std::vector<Sample> NewSamples(const Changes& changes) const {
    std::vector<Sample> samples;
    for (const v1::Row& row : inputs_.new_rows) {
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

  // If too few new rows keep an old label, adds the old rows that are least like the changed ones
  // as unchanged samples.
  absl::Status TopUp(size_t index, Detection& found) {
    const Change& change = found.changes[index];
    const BySource& errors = groups_.at(change.label);
    for (const std::string& source : change.sources) {
      const size_t unchanged = std::ranges::count_if(found.samples, [&](const Sample& sample) {
        return !sample.change && change.SourceIn(sample.row.label()) == source;
      });
      const size_t wanted =
          std::max(kMinErrors, errors.contains(source) ? errors.at(source).size() : 0);
      if (2 * unchanged >= wanted) continue;
      ASSIGN_OR_RETURN(CentroidSimilarity::Ranking ranking,
                       similarity_.Rank(AllOf(errors), OldRows(source, {change.label})));
      const double unchanged_share = 1 - 2 * ranking.share();
      if (unchanged_share < 0.25) continue;  // Nearly all of the label has moved.
      ranking.rows.resize(
          static_cast<size_t>(0.8 * unchanged_share * static_cast<double>(ranking.rows.size())));
      for (const v1::Row* row : SampleEvenly(ranking.rows, wanted - unchanged))
        found.samples.push_back({*row});
    }
    return absl::OkStatus();
  }

  const DetectionInputs& inputs_;
  const std::set<std::string> known_;
  const std::vector<Answer> answers_;
  const Disagreements groups_;
  CentroidSimilarity similarity_;
  std::map<std::string, RowPointers> old_rows_;  // By each label in them.
};

}  // namespace

absl::StatusOr<Detection> FindChanges(const ModelPredictor& live, const DetectionInputs& inputs,
                                      const ProgressCallback& progress) {
  ASSIGN_OR_RETURN(std::vector<Answer> answers,
                   live.Predict(TextsOf(inputs.new_rows), {}, progress));
  return Detector(live, inputs, std::move(answers), progress).Find();
}

}  // namespace noflip
