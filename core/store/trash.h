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

// Newest first.
std::vector<v1::DeletedModel> ListTrash(Catalog& catalog, int limit);

}  // namespace noflip
