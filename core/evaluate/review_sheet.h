#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/wording.h"
#include "core/flips/answer_table.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"

// A sheet from Review says in its rows' ids how they were drawn, so the server keeps nothing of it.

namespace noflip {

// How the sheet for an update was drawn.
struct SheetDraw {
  std::string update;
  std::string alpha;
  std::string release;
  int requests = 0;
  int changed = 0;  // The requests that the update answers differently.
  int texts = 0;    // The rows of the sheet.

  friend bool operator==(const SheetDraw&, const SheetDraw&) = default;
};

// The ids of rows, numbered from 1. `draws` is how many of the drawn requests have the row's text.
std::string SheetRowId(const SheetDraw& draw, int draws, int number);
std::string UnsureRowId(std::string_view release, int number);

// Whether the row is from a sheet of either kind, and so was not drawn at random from all requests.
bool IsFromReview(const v1::Row& row);
bool IsFromUpdateSheet(const v1::Row& row);

struct JudgedSheet {
  Rows rows;
  AnswerTable table;
  v1::TrafficEstimate estimate;
};

// Measures `target` on a labelled sheet, against the release that was live when it was drawn.
// Refuses rows that are not one sheet for this update and alpha.
absl::StatusOr<JudgedSheet> JudgeSheet(Registry& registry, PredictorCache& predictors,
                                       Servable target, Rows rows, const ProgressCallback& progress,
                                       Warnings& warnings);

// Refuses an estimate whose sheet was drawn against other weights than `baseline` serves.
absl::Status CheckDrawnAgainst(Registry& registry, const v1::TrafficEstimate& estimate,
                               const v1::Release& baseline);

}  // namespace noflip
