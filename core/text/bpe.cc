#include <algorithm>
#include <compare>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/subwords.h"
#include "core/text/text.h"

namespace noflip {
namespace {

struct Merge {
  int32_t rank;
  int32_t id;
};

// By the ids of the left and the right token.
using Merges = absl::flat_hash_map<std::pair<int32_t, int32_t>, Merge>;

// A merge that was possible when it was queued. It is skipped if a neighbour has merged since.
struct Candidate {
  int32_t rank;
  int32_t left;  // The left piece's index.
  int32_t id;

  auto operator<=>(const Candidate&) const = default;
};

// A piece's neighbours, among those that are not yet merged away.
struct Link {
  int32_t previous;
  int32_t next;
  int32_t rank = -1;  // The rank of the merge with `next`, or -1 if there is none.
};

void ApplyMerges(const Merges& merges, std::vector<Piece>& pieces) {
  const auto count = static_cast<int32_t>(pieces.size());
  absl::InlinedVector<Link, 32> links;
  absl::InlinedVector<Candidate, 64> queue;
  const auto consider = [&](int32_t left) {
    if (left < 0) return;
    links[left].rank = -1;
    if (links[left].next == count) return;
    const auto merge = merges.find({pieces[left].id, pieces[links[left].next].id});
    if (merge == merges.end()) return;
    links[left].rank = merge->second.rank;
    queue.push_back({merge->second.rank, left, merge->second.id});
    std::ranges::push_heap(queue, std::greater{});
  };
  for (int32_t at = 0; at < count; ++at) links.push_back({at - 1, at + 1});
  for (int32_t at = 0; at < count; ++at) consider(at);

  while (!queue.empty()) {
    std::ranges::pop_heap(queue, std::greater{});
    const auto [rank, left, id] = queue.back();
    queue.pop_back();
    if (links[left].rank != rank) continue;
    const int32_t right = links[left].next;
    pieces[left] = {id, pieces[left].begin, pieces[right].end};
    pieces[right].id = Trie::kNone;
    links[right].rank = -1;
    links[left].next = links[right].next;
    if (links[left].next < count) links[links[left].next].previous = left;
    consider(links[left].previous);
    consider(left);
  }
  std::erase_if(pieces, [](const Piece& piece) { return piece.id == Trie::kNone; });
}

void SplitIntoCharacters(const Trie& vocabulary, const BpeOptions& options,
                         std::u32string_view word, std::vector<Piece>& pieces) {
  bool after_unknown = false;
  for (size_t at = 0; at < word.size(); ++at) {
    const int32_t id = vocabulary.Find(word.substr(at, 1));
    if (id != Trie::kNone) {
      pieces.push_back({id, at, at + 1});
    } else if (options.unknown_id && options.fuse_unknown && after_unknown) {
      pieces.back().end = at + 1;
    } else if (options.unknown_id) {
      pieces.push_back({*options.unknown_id, at, at + 1});
    }
    after_unknown = id == Trie::kNone;
  }
}

}  // namespace

absl::StatusOr<SubwordModel> Bpe(
    Trie vocabulary, const std::vector<std::pair<std::string_view, std::string_view>>& merges,
    BpeOptions options) {
  Merges table;
  table.reserve(merges.size());
  for (int32_t rank = 0; const auto& [left, right] : merges) {
    const Trie::Node left_node = vocabulary.Walk(Trie::kRoot, DecodeUtf8(left));
    const std::u32string right_chars = DecodeUtf8(right);
    const int32_t left_id = vocabulary.ValueAt(left_node);
    const int32_t right_id = vocabulary.Find(right_chars);
    const int32_t id = vocabulary.ValueAt(vocabulary.Walk(left_node, right_chars));
    if (std::min({left_id, right_id, id}) == Trie::kNone) {
      return Refuse("the merge of ", Quoted(left), " and ", Quoted(right),
                    " is not in the vocabulary");
    }
    table[{left_id, right_id}] = {rank++, id};
  }
  return [options, vocabulary = std::move(vocabulary), table = std::move(table)](
             std::u32string_view word, std::vector<Piece>& pieces) {
    const int32_t whole = options.ignore_merges ? vocabulary.Find(word) : Trie::kNone;
    if (whole != Trie::kNone) {
      pieces.push_back({whole, 0, word.size()});
      return;
    }
    SplitIntoCharacters(vocabulary, options, word, pieces);
    ApplyMerges(table, pieces);
  };
}

}  // namespace noflip
