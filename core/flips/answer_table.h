#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/alpha.h"
#include "core/data/answer.h"
#include "noflip/store/v1/stored.pb.h"
#include "noflip/v1/dataset.pb.h"

namespace noflip {

// An abstention is never right.
inline bool IsRight(const Answer& answer, std::string_view label, double min_score) {
  return answer.label == label && answer.score >= min_score;
}

// The answers of old, and of one or more blends, to the same labelled rows.
class AnswerTable {
 public:
  // Stands for old where a column is asked for. Blends are columns 0 to blends() - 1.
  static constexpr int kOld = -1;

  // Takes one answer for each row, here and in AddBlend.
  AnswerTable(std::span<const v1::Row> rows, std::span<const Answer> old_answers);
  // Add blends by rising alpha.
  void AddBlend(Alpha alpha, std::span<const Answer> answers);

  AnswerTable FirstRows(int count) const;
  // Without losses.
  AnswerTable OnlyRows(std::span<const int> rows) const;
  // With old's answers alone, for AddBlend to add to.
  AnswerTable WithoutBlends() const;
  void SetTruth(int row, const std::string& label) { stored_.set_truths(row, IndexOf(label)); }
  // Replaces each of old's answers.
  void RenameOld(absl::FunctionRef<std::string(const std::string&)> rename);

  static absl::StatusOr<AnswerTable> Parse(std::string_view bytes);
  std::string Serialize() const { return stored_.SerializeAsString(); }

  int rows() const { return stored_.truths_size(); }
  int blends() const { return stored_.blends_size(); }
  double alpha(int column) const { return Column(column).alpha(); }
  // The blend at exactly this alpha.
  std::optional<int> Find(Alpha wanted) const;

  const std::string& truth(int row) const { return stored_.labels(stored_.truths(row)); }
  const std::string& answer(int column, int row) const {
    return stored_.labels(Column(column).answers(row));
  }
  float score(int column, int row) const { return Column(column).scores(row); }
  bool right(int column, int row, double min_score) const {
    return Column(column).answers(row) == stored_.truths(row) && score(column, row) >= min_score;
  }
  // Losses are not serialized, so a table that was parsed has none.
  std::optional<float> loss(int column, int row) const {
    return losses_.empty() ? std::nullopt : losses_[column - kOld][row];
  }

 private:
  using Stored = store::v1::AnswerTable;

  AnswerTable() = default;
  const Stored::Column& Column(int column) const {
    return column == kOld ? stored_.old() : stored_.blends(column);
  }
  int IndexOf(const std::string& label);
  void Fill(Stored::Column& column, Alpha alpha, std::span<const Answer> answers);

  Stored stored_;
  absl::flat_hash_map<std::string, int> indexes_;
  std::vector<std::vector<std::optional<float>>> losses_;  // Old's, and then each blend's.
};

}  // namespace noflip
