#include "core/model/derivation.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/model/task.h"
#include "core/weights/layout.h"

namespace noflip {

static_assert(3 * kMostNodes <= kDecoderPositions && Cue::kLastWord < kDecoderMoves);

Derivation::Derivation(const Head& head, const Encoding& text)
    : head_(head), text_(text), words_(text.text) {}

bool Derivation::CanPointAt(int32_t token) const {
  const Span span = text_.offsets[token];
  return span.begin >= first_free_ && !words_.Blank(span.begin, span.end);
}

std::vector<Move> Derivation::Allowed() const {
  const Cue& cue = cues_.back();
  std::vector<Move> pointers;
  for (int32_t token = 0; token < std::ssize(text_.offsets); ++token) {
    if (CanPointAt(token)) pointers.push_back({Move::kPoint, token});
  }
  if (cue.last == Cue::kFirstWord) return pointers;

  const bool in_intent = open_.size() % 2 == 1;
  const bool in_empty_slot = !in_intent && cue.last == Cue::kOpened;
  const int64_t room = std::min(kMostNodes - std::ssize(tree_), kMostDepth - std::ssize(open_));
  // With no words left, a slot needs room for an intent as well.
  const bool can_open = room >= (in_intent && pointers.empty() ? 2 : 1);
  std::vector<Move> moves;
  if (in_empty_slot) moves = std::move(pointers);
  if (!in_empty_slot && !open_.empty()) moves.push_back({Move::kClose});
  for (int32_t label = 0; can_open && label < std::ssize(head_.labels()); ++label) {
    if (IsSlot(head_.labels()[label]) == in_intent) moves.push_back({Move::kLabel, label});
  }
  return moves;
}

void Derivation::Close(Cue::Last how, int64_t token) {
  const int64_t closed = open_.back();
  open_.pop_back();
  if (!done()) cues_.push_back({how, closed, token, open_.back()});
}

void Derivation::Take(Move move, size_t row) {
  if (move.kind == Move::kLabel) {
    tree_.push_back({head_.labels()[move.index], static_cast<int>(open_.size())});
    open_.push_back(static_cast<int64_t>(row));
    cues_.push_back({.last = Cue::kOpened, .label = open_.back(), .inside = open_.back()});
  } else if (move.kind == Move::kClose) {
    Close(Cue::kClosed, Cue::kNone);
  } else if (cues_.back().last == Cue::kFirstWord) {
    words_.Fill(tree_.back(), first_free_, text_.offsets[move.index].end);
    first_free_ = tree_.back().end;
    Close(Cue::kLastWord, move.index);
  } else {
    first_free_ = text_.offsets[move.index].begin;
    cues_.push_back({.last = Cue::kFirstWord, .token = move.index, .inside = open_.back()});
  }
}

absl::StatusOr<std::vector<Move>> Derivation::Follow(Tree tree) {
  RETURN_IF_ERROR(words_.Place(tree));
  for (const Node& node : tree) {
    if (!head_.Find(node.label)) return NoSuchLabel(node.label);
  }
  std::vector<Move> moves;
  const auto take = [&](Move move) {
    if (std::ranges::count(Allowed(), move) == 0) return false;
    Take(moves.emplace_back(move), 0);
    return true;
  };
  for (const Node& node : tree) {
    while (std::ssize(open_) > node.depth) take({Move::kClose});
    if (!take({Move::kLabel, static_cast<int32_t>(*head_.Find(node.label))})) return moves;
    if (node.words.empty()) continue;
    std::vector<Move> within = Allowed();
    std::erase_if(within, [&](const Move& move) {
      return move.kind != Move::kPoint || text_.offsets[move.index].end <= node.begin ||
             text_.offsets[move.index].begin >= node.end;
    });
    if (within.empty()) return moves;
    // Truncation on the left may have taken the slot's first words.
    if (text_.truncated && text_.offsets[within.front().index].begin > node.begin) return moves;
    if (!take(within.front())) return moves;
    const bool cut = text_.truncated && text_.offsets[within.back().index].end < node.end;
    if (cut || !take(within.back())) return moves;
  }
  while (!done()) take({Move::kClose});
  return moves;
}

}  // namespace noflip
