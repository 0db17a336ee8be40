#pragma once

#include "core/checkpoint/head_rows.h"
#include "noflip/v1/conflicts.pb.h"

// An update's record of its changes of meaning.
namespace noflip {

// Sets the summary and the affected labels, from the changes and the strategy.
void SetSummary(v1::Conflicts& record);

// Leaves out a change whose labels are retired, or merged again.
void RenameChanges(const Renames& renames, v1::Conflicts& record);

}  // namespace noflip
