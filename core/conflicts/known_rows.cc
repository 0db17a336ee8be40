#include "core/conflicts/known_rows.h"

namespace noflip {

void KnownRows::Add(const Rows& rows) {
  for (const v1::Row& row : rows) rows_.try_emplace(row.text(), row);
}

int KnownRows::Recall(Rows& given) const {
  int recalled = 0;
  for (v1::Row& row : given) {
    const auto found = rows_.find(row.text());
    const v1::Row& known = found == rows_.end() ? v1::Row::default_instance() : found->second;
    if (row.stale_label().empty()) {
      if (row.label() == known.stale_label() && !row.has_changed() && !known.has_confidence()) {
        row = known;
        ++recalled;
      } else if (row.label() == known.label()) {
        row.set_stale_label(known.stale_label());
      }
    } else if (row.label() == row.stale_label()) {  // A person has turned the suggestion down.
      row.clear_stale_label();
      row.set_changed(false);
    } else if (row.stale_label() == known.label()) {
      row.set_changed(true);
    }
    // The change was made by an earlier update, so this is now the usual label.
    if (row.changed() && row.label() == known.label()) row.clear_changed();
  }
  return recalled;
}

bool KnownRows::HasLabel(const v1::Row& row) const {
  const auto found = rows_.find(row.text());
  return found != rows_.end() && found->second.label() == row.label();
}

bool KnownRows::IsNews(const v1::Row& row) const { return row.has_changed() || !HasLabel(row); }

}  // namespace noflip
