#include "core/backend/cpu/attention.h"

#include <cmath>

#include "core/backend/cpu/panels.h"
#include "core/backend/cpu/rows.h"

namespace noflip {
namespace {

// One head of one text.
class Head {
 public:
  Head(const AttentionInputs& x, const AttentionPlan& plan, int64_t index)
      : x_(x),
        plan_(plan),
        head_(index % plan.heads),
        width_(x.queries.columns / plan.heads),
        first_query_(plan.query_starts[index / plan.heads]),
        first_key_(plan.key_starts[index / plan.heads]),
        queries_(plan.query_starts[index / plan.heads + 1] - first_query_),
        keys_(plan.key_starts[index / plan.heads + 1] - first_key_),
        scale_(1 / std::sqrt(static_cast<float>(width_))) {}

  void Forward(const DeviceTensor& y, std::vector<float>& scratch) const {
    scratch.resize(queries_ * keys_);
    float* probabilities = scratch.data();
    ComputeProbabilities(probabilities);
    Drop(probabilities);
    MultiplyStrided(Grid(probabilities), ByKey(x_.values), nullptr, At(y, first_query_), y.columns);
  }

  // Computes the probabilities again: keeping them would take memory in the square of the length.
  void Backward(const DeviceTensor& dy, const AttentionInputs& dx,
                std::vector<float>& scratch) const {
    scratch.resize(2 * queries_ * keys_);
    float* probabilities = scratch.data();
    float* dscores = probabilities + queries_ * keys_;
    ComputeProbabilities(probabilities);
    MultiplyStrided(ByQuery(dy), ByKey(x_.values).Transposed(), nullptr, dscores, keys_);
    Drop(dscores);
    for (int64_t i = 0; i < queries_; ++i) {
      functions_.softmax_backward(probabilities + i * keys_, keys_, scale_, dscores + i * keys_);
    }
    Drop(probabilities);
    MultiplyStrided(Grid(dscores), ByKey(x_.keys), nullptr, At(dx.queries, first_query_),
                    dy.columns);
    MultiplyStrided(Grid(dscores).Transposed(), ByQuery(x_.queries), nullptr,
                    At(dx.keys, first_key_), dy.columns);
    MultiplyStrided(Grid(probabilities).Transposed(), ByQuery(dy), nullptr,
                    At(dx.values, first_key_), dy.columns);
  }

 private:
  float* At(const DeviceTensor& m, int64_t row) const { return m.row(row) + head_ * width_; }
  Strided ByQuery(const DeviceTensor& m) const {
    return {At(m, first_query_), queries_, width_, m.columns};
  }
  Strided ByKey(const DeviceTensor& m) const {
    return {At(m, first_key_), keys_, width_, m.columns};
  }
  Strided Grid(const float* values) const { return {values, queries_, keys_, keys_}; }

  void ComputeProbabilities(float* grid) const {
    MultiplyStrided(ByQuery(x_.queries), ByKey(x_.keys).Transposed(), nullptr, grid, keys_);
    for (int64_t i = 0; i < queries_; ++i) functions_.softmax(grid + i * keys_, keys_, scale_);
  }

  void Drop(float* grid) const {
    if (!plan_.dropout.active()) return;
    for (int64_t i = 0; i < queries_; ++i, grid += keys_) {
      functions_.drop(grid, keys_, plan_.dropout, (first_query_ + i) * plan_.heads + head_, grid);
    }
  }

  const RowFunctions& functions_ = BestRowFunctions();
  const AttentionInputs& x_;
  const AttentionPlan& plan_;
  int64_t head_, width_;
  int64_t first_query_, first_key_;
  int64_t queries_, keys_;
  float scale_;
};

void ForHeads(const AttentionInputs& x, const AttentionPlan& plan, ThreadTeam& team,
              absl::FunctionRef<void(const Head&, std::vector<float>& scratch)> visit) {
  const int64_t heads = (std::ssize(plan.key_starts) - 1) * plan.heads;
  team.RunRanges(heads, x.keys.rows < 64 ? 4 : 1, [&](int64_t begin, int64_t end) {
    std::vector<float> scratch;
    for (int64_t index = begin; index < end; ++index) visit(Head(x, plan, index), scratch);
  });
}

}  // namespace

DeviceTensor CpuAttend(const AttentionInputs& x, const AttentionPlan& plan, ThreadTeam& team,
                       BufferPool& pool) {
  DeviceTensor y = pool.Allocate(x.queries.rows, x.queries.columns);
  ForHeads(x, plan, team, [&](const Head& head, auto& scratch) { head.Forward(y, scratch); });
  return y;
}

AttentionInputs CpuAttendBackward(const AttentionInputs& x, const AttentionPlan& plan,
                                  const DeviceTensor& dy, ThreadTeam& team, BufferPool& pool) {
  AttentionInputs dx = {pool.Allocate(dy.rows, dy.columns), pool.Allocate(x.keys.rows, dy.columns),
                        pool.Allocate(x.keys.rows, dy.columns)};
  ForHeads(x, plan, team, [&](const Head& head, auto& scratch) { head.Backward(dy, dx, scratch); });
  return dx;
}

}  // namespace noflip
