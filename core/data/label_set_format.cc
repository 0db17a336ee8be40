#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/label_spelling.h"
#include "core/data/parts_format.h"

namespace noflip {
namespace {

class LabelSets final : public PartsFormat {
 public:
  LabelSets() : PartsFormat("labels") {}

  absl::StatusOr<Answer> Read(std::string_view /*text*/, std::string_view answer) const override {
    ASSIGN_OR_RETURN(Parts labels, Parse(answer));
    return Answer{.label = Write(labels), .score = 1, .parts = std::move(labels)};
  }

  Parts PartsOf(std::string_view answer) const override { return Parse(answer).value_or(Parts()); }

  std::optional<std::string> Adopt(std::string_view answer) const override {
    if (!IsPlainLabel(answer) || answer == "[]" || answer.starts_with("[\""))
      return PartsFormat::Adopt(answer);
    return Write({{.label = std::string(answer)}});
  }

  std::string Show(std::string_view /*text*/, std::string_view answer) const override {
    const std::vector<std::string> labels = Labels(answer);
    return labels.empty() ? "no label" : absl::StrJoin(labels, ", ");
  }

  bool CountsAbsence() const override { return true; }

  std::optional<Part> Carry(const Part& part, std::string_view /*from*/,
                            std::string_view /*to*/) const override {
    return part;
  }

 private:
  std::string WritePart(const Part& part) const override {
    return nlohmann::json(part.label)
        .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  absl::StatusOr<Parts> Parse(std::string_view answer) const {
    const auto refuse = [&] {
      return Refuse(Quoted(answer), R"( is not a list of labels, such as ["billing", "refund"])");
    };
    const auto root = nlohmann::json::parse(answer, nullptr, /*allow_exceptions=*/false);
    if (!root.is_object() || root.size() != 1 || !root.contains(key()) || !root[key()].is_array())
      return refuse();
    Parts labels;
    for (const nlohmann::json& item : root[key()]) {
      if (!item.is_string() && !item.is_number()) return refuse();
      labels.push_back(
          {.label = CleanLabel(item.is_string() ? item.get<std::string>() : item.dump())});
      if (labels.back().label.empty() || !IsPlainLabel(labels.back().label)) return refuse();
    }
    std::ranges::sort(labels);
    labels.erase(std::ranges::unique(labels).begin(), labels.end());
    return labels;
  }
};

}  // namespace

const PartsFormat& LabelSetFormat() {
  static const LabelSets kFormat;
  return kFormat;
}

}  // namespace noflip
