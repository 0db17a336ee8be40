#include "core/conflicts/record.h"

#include <set>

#include "core/base/printable.h"
#include "core/conflicts/strategies.h"
#include "core/flips/changes.h"

namespace noflip {

void SetSummary(v1::Conflicts& record) {
  std::set<std::string> affected;
  std::string summary;
  for (const v1::Change& change : record.changes()) {
    affected.insert(change.old_labels().begin(), change.old_labels().end());
    absl::StrAppend(&summary, "Found ", DescribeChange(change), " in ",
                    Counted(change.new_rows(), "new row"), "; it makes ",
                    Counted(change.stale_rows(), "old row"), " stale. ");
  }
  record.mutable_affected_labels()->Assign(affected.begin(), affected.end());
  record.set_summary(
      absl::StrCat(summary, "The strategy ", DescribeStrategy(record.strategy()), "."));
}

void RenameChanges(const Renames& renames, v1::Conflicts& record) {
  const auto renamed = [&](const std::string& label) {
    return renames.contains(label) ? renames.at(label) : label;
  };
  google::protobuf::RepeatedPtrField<v1::Change> changes;
  changes.Swap(record.mutable_changes());
  for (v1::Change& change : changes) {
    const std::string label = renamed(change.label());
    std::set<std::string> sources;
    for (const std::string& source : change.old_labels()) {
      const bool merged = source != change.label() && renamed(source) == label;
      if (!merged && !renamed(source).empty()) sources.insert(renamed(source));
    }
    if (label.empty() || sources.empty()) continue;
    change.set_label(label);
    change.mutable_old_labels()->Assign(sources.begin(), sources.end());
    record.mutable_changes()->Add(std::move(change));
  }
  SetSummary(record);
}

}  // namespace noflip
