#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/store/catalog.h"

// Deleted models, while they can be restored. Their records move to a scope and kinds of their own,
// so no look-up finds them and their name is free, but their blobs stay attached.

namespace noflip {

void MoveToTrash(Catalog& catalog, const std::string& model, std::string_view caller);

// Brings back the model of that name that was deleted last.
absl::Status RestoreFromTrash(Catalog& catalog, const std::string& model);

// Erases every deleted model of that name, and returns their number.
int EraseFromTrash(Catalog& catalog, std::string_view model);

// Erases those whose seven days are over, and returns their names.
std::vector<std::string> EraseExpiredTrash(Catalog& catalog);

// For a server that starts. The registry may be an older copy, from before a restore, so a model
// whose time ran out unattended gets seven days anew. Returns the names of those.
std::vector<std::string> RenewExpiredTrash(Catalog& catalog);

// Newest first.
std::vector<v1::DeletedModel> ListTrash(Catalog& catalog, int limit);

// Where the deleted models of that name keep their records of `kind`: a kind and a scope each.
std::vector<Key> PlacesInTrash(Catalog& catalog, std::string_view model, std::string_view kind);

}  // namespace noflip
