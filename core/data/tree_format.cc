#include <algorithm>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/answer.h"
#include "core/data/words.h"

namespace noflip {
namespace {

// Where a malformed tree comes as an answer, it counts as one plain label.
class Trees final : public AnswerFormat {
 public:
  bool Recognises(std::string_view answer) const override { return LooksLikeTree(answer); }

  absl::StatusOr<Answer> Read(std::string_view text, std::string_view answer) const override {
    ASSIGN_OR_RETURN(Tree tree, ParseTree(answer));
    RETURN_IF_ERROR(Words(text).Place(tree));
    return Answer{.label = WriteTree(tree), .score = 1, .tree = std::move(tree)};
  }

  std::vector<std::string> Labels(std::string_view answer) const override {
    std::vector<std::string> labels;
    for (Node& node : ParseTree(answer).value_or(Tree())) labels.push_back(std::move(node.label));
    return labels.empty() ? AnswerFormat::Labels(answer) : labels;
  }

  // Parsing the whole tree would take many seconds for a million rows.
  std::string_view MainLabel(std::string_view answer) const override {
    answer.remove_prefix(answer.find('[') + 1);
    return answer.substr(0, answer.find_first_of(" []"));
  }

  std::optional<std::string> MapLabels(std::string_view answer, LabelMapping map) const override {
    absl::StatusOr<Tree> tree = ParseTree(answer);
    if (!tree.ok()) return AnswerFormat::MapLabels(answer, map);
    Tree kept;
    int cut_below = kMaxDepth;
    for (Node& node : *tree) {
      if (node.depth > cut_below) continue;
      node.label = map(node.label);
      if (node.label.empty() && node.depth % 2 == 0) return std::nullopt;
      cut_below = node.label.empty() ? node.depth : kMaxDepth;
      if (!node.label.empty()) kept.push_back(std::move(node));
    }
    return WriteTree(kept);
  }

  bool IsInnerLabel(std::string_view label) const override { return IsSlot(label); }

  std::string ParentOf(std::string_view label, std::string_view answer) const override {
    std::vector<std::string> open;
    for (const Node& node : ParseTree(answer).value_or(Tree())) {
      open.resize(node.depth);
      if (node.label == label) return open.empty() ? "" : open.back();
      open.push_back(node.label);
    }
    return "";
  }

  std::optional<std::string> Outline(std::string_view main_label) const override {
    return WriteTree({{std::string(main_label)}});
  }

  absl::Status CheckLabels(std::span<const std::string> labels) const override {
    if (const auto other = std::ranges::find_if_not(labels, IsNodeLabel); other != labels.end()) {
      return Refuse("a parser cannot have the label ", Quoted(*other),
                    ": it takes IN: or SL:, and then a name without spaces or brackets");
    }
    return std::ranges::any_of(labels, IsIntent) ? absl::OkStatus()
                                                 : Refuse("a parser needs at least one intent");
  }

  absl::Status CheckRename(std::string_view from, std::string_view to) const override {
    if (IsNodeLabel(to) && IsSlot(to) == IsSlot(from)) return absl::OkStatus();
    return Refuse(Quoted(from), " cannot become ", Quoted(to),
                  ": an intent keeps IN: and a slot SL:, and neither has spaces or brackets");
  }
};

}  // namespace

const AnswerFormat& TreeFormat() {
  static const Trees kFormat;
  return kFormat;
}

}  // namespace noflip
