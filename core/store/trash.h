#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/store/catalog.h"

// The trash keeps deleted models for seven days, so that they can be restored. Their records move
// to a separate scope and kinds, so no look-up finds them and their name is free. Their blobs stay
// attached.

namespace noflip {

void MoveToTrash(Catalog& catalog, const std::string& model, std::string_view caller);

// Brings back the model of that name that was deleted last.
absl::Status RestoreFromTrash(Catalog& catalog, const std::string& model);

// Erases every deleted model of that name, and returns their number.
int EraseFromTrash(Catalog& catalog, std::string_view model);

// Erases the models whose seven days are over, and returns their names.
std::vector<std::string> EraseExpiredTrash(Catalog& catalog);

// Call this at startup. The registry may be an older copy, from before a model was restored, so a
// model that expired while no server ran gets another seven days. Returns the names of those
// models.
std::vector<std::string> RenewExpiredTrash(Catalog& catalog);

// Lists the deleted models, newest first.
std::vector<v1::DeletedModel> ListTrash(Catalog& catalog, int limit);

// For each deleted model of that name, returns the kind and the scope under which its records of
// `kind` are now stored.
std::vector<Key> ScopesInTrash(Catalog& catalog, std::string_view model, std::string_view kind);

}  // namespace noflip
