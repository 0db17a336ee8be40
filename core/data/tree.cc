#include "core/data/tree.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr size_t kPrefix = 3;  // "IN:" or "SL:".

bool Opens(std::string_view rest) {
  return absl::StartsWithIgnoreCase(rest, "[IN:") || absl::StartsWithIgnoreCase(rest, "[SL:");
}

class TreeReader {
 public:
  explicit TreeReader(std::string_view answer) : rest_(absl::StripAsciiWhitespace(answer)) {}

  absl::StatusOr<Tree> Read() {
    if (!LooksLikeTree(rest_)) return Refuse("it does not start with an intent, such as [IN:CALL");
    do {
      if (rest_.empty()) return Refuse(Quoted(tree_[open_.back()].label), " is not closed with ]");
      if (Opens(rest_)) {
        RETURN_IF_ERROR(Open());
      } else if (rest_.front() == ']') {
        RETURN_IF_ERROR(Close());
      } else {
        TakeLetter();
      }
    } while (!open_.empty());
    if (rest_.empty()) return std::move(tree_);
    return Refuse(Quoted(absl::StripLeadingAsciiWhitespace(rest_)),
                  " comes after its end; write a bracket among words as \\]");
  }

 private:
  absl::Status Open() {
    const size_t end = std::min(rest_.find_first_of(" \t\n\v\f\r[]", 1), rest_.size());
    const std::string label = absl::StrCat(absl::AsciiStrToUpper(rest_.substr(1, kPrefix)),
                                           rest_.substr(1 + kPrefix, end - 1 - kPrefix));
    rest_.remove_prefix(end);
    if (!IsNodeLabel(label)) return Refuse(label, " has no name");
    if (IsIntent(label) != (open_.size() % 2 == 0)) {
      return Refuse(Quoted(label), " stands directly in ", Quoted(tree_[open_.back()].label),
                    "; intents hold slots, and slots hold intents");
    }
    if (std::ssize(tree_) == kMaxNodes || std::ssize(open_) == kMaxDepth) {
      return Refuse("it has more than ", kMaxNodes, " intents and slots, or nests over ", kMaxDepth,
                    " deep");
    }
    tree_.push_back({.label = label, .depth = static_cast<int>(open_.size())});
    open_.push_back(tree_.size() - 1);
    return absl::OkStatus();
  }

  absl::Status Close() {
    Node& node = tree_[open_.back()];
    absl::RemoveExtraAsciiWhitespace(&node.words);
    if (IsIntent(node.label) || &node != &tree_.back()) {
      node.words.clear();
    } else if (node.words.empty()) {
      return Refuse("the slot ", Quoted(node.label), " has neither words nor an intent");
    }
    open_.pop_back();
    rest_.remove_prefix(1);
    return absl::OkStatus();
  }

  void TakeLetter() {
    if (rest_.size() > 1 && rest_[0] == '\\' && absl::StrContains("[]\\", rest_[1])) {
      rest_.remove_prefix(1);
    }
    tree_[open_.back()].words += absl::ascii_isspace(rest_.front()) ? ' ' : rest_.front();
    rest_.remove_prefix(1);
  }

  std::string_view rest_;
  Tree tree_;
  std::vector<size_t> open_;
};

}  // namespace

bool LooksLikeTree(std::string_view answer) {
  return absl::StartsWithIgnoreCase(absl::StripLeadingAsciiWhitespace(answer), "[IN:");
}

absl::StatusOr<Tree> ParseTree(std::string_view answer) {
  absl::StatusOr<Tree> tree = TreeReader(answer).Read();
  if (tree.ok()) return tree;
  return About(Quoted(answer) + " is not a tree", tree.status());
}

std::string WriteTree(const Tree& tree) {
  std::string written;
  int open = 0;
  const auto close_to = [&](int depth) {
    for (; open > depth; --open) written += " ]";
  };
  for (const Node& node : tree) {
    close_to(node.depth);
    absl::StrAppend(&written, open++ == 0 ? "[" : " [", node.label, node.words.empty() ? "" : " ",
                    absl::StrReplaceAll(node.words, {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}}));
  }
  close_to(0);
  return written;
}

}  // namespace noflip
