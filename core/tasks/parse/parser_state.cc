#include "core/tasks/parse/parser_state.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/tasks/task.h"

namespace noflip {

static_assert(3 * kMaxNodes <= kMaxParseSteps);

ParserState::ParserState(const LabelMap& head, const Encoding& text)
    : head_(head), text_(text), words_(text.text) {}

bool ParserState::CanPointAt(int32_t token) const {
  const Span span = text_.offsets[token];
  return span.begin >= first_free_ && !words_.Blank(span.begin, span.end);
}

std::vector<Action> ParserState::Allowed() const {
  const DecoderInput& input = inputs_.back();
  std::vector<Action> pointers;
  for (int32_t token = 0; token < std::ssize(text_.offsets); ++token) {
    if (CanPointAt(token)) pointers.push_back({Action::kPoint, token});
  }
  if (input.last == DecoderInput::kFirstWord) return pointers;

  const bool in_intent = open_.size() % 2 == 1;
  const bool in_empty_slot = !in_intent && input.last == DecoderInput::kOpened;
  const int64_t room = std::min(kMaxNodes - std::ssize(tree_), kMaxDepth - std::ssize(open_));
  // With no words left, a slot needs room for an intent as well.
  const bool can_open = room >= (in_intent && pointers.empty() ? 2 : 1);
  std::vector<Action> actions;
  if (in_empty_slot) actions = std::move(pointers);
  if (!in_empty_slot && !open_.empty()) actions.push_back({Action::kClose});
  for (int32_t label = 0; can_open && label < std::ssize(head_.labels()); ++label) {
    if (IsSlot(head_.labels()[label]) == in_intent) actions.push_back({Action::kLabel, label});
  }
  return actions;
}

void ParserState::Close(DecoderInput::Last how, int64_t token) {
  const int64_t closed = open_.back();
  open_.pop_back();
  if (!done()) inputs_.push_back({how, closed, token, open_.back()});
}

void ParserState::Take(Action action, size_t row) {
  if (action.kind == Action::kLabel) {
    tree_.push_back({head_.labels()[action.index], static_cast<int>(open_.size())});
    open_.push_back(static_cast<int64_t>(row));
    inputs_.push_back(
        {.last = DecoderInput::kOpened, .label = open_.back(), .inside = open_.back()});
  } else if (action.kind == Action::kClose) {
    Close(DecoderInput::kClosed, DecoderInput::kNone);
  } else if (inputs_.back().last == DecoderInput::kFirstWord) {
    words_.Fill(tree_.back(), first_free_, text_.offsets[action.index].end);
    first_free_ = tree_.back().end;
    Close(DecoderInput::kLastWord, action.index);
  } else {
    first_free_ = text_.offsets[action.index].begin;
    inputs_.push_back(
        {.last = DecoderInput::kFirstWord, .token = action.index, .inside = open_.back()});
  }
}

absl::StatusOr<std::vector<Action>> ParserState::Follow(Tree tree) {
  RETURN_IF_ERROR(words_.Place(tree));
  for (const Node& node : tree) {
    if (!head_.Find(node.label)) return NoSuchLabel(node.label);
  }
  std::vector<Action> actions;
  const auto take = [&](Action action) {
    if (std::ranges::count(Allowed(), action) == 0) return false;
    Take(actions.emplace_back(action), 0);
    return true;
  };
  for (const Node& node : tree) {
    while (std::ssize(open_) > node.depth) take({Action::kClose});
    if (!take({Action::kLabel, static_cast<int32_t>(*head_.Find(node.label))})) return actions;
    if (node.words.empty()) continue;
    std::vector<Action> within = Allowed();
    std::erase_if(within, [&](const Action& action) {
      return action.kind != Action::kPoint || text_.offsets[action.index].end <= node.begin ||
             text_.offsets[action.index].begin >= node.end;
    });
    if (within.empty()) return actions;
    // Truncation on the left may have taken the slot's first words.
    if (text_.truncated && text_.offsets[within.front().index].begin > node.begin) return actions;
    if (!take(within.front())) return actions;
    const bool cut = text_.truncated && text_.offsets[within.back().index].end < node.end;
    if (cut || !take(within.back())) return actions;
  }
  while (!done()) take({Action::kClose});
  return actions;
}

}  // namespace noflip
