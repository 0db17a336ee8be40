#pragma once

#include <string>

#include "core/data/row_format.h"

// Says what was read from a file of rows.
namespace noflip::client {

// One line for a person.
std::string DescribeSummary(const RowSummary& summary);

// The same as a JSON object on one line.
std::string SummaryAsJson(const RowSummary& summary);

}  // namespace noflip::client
