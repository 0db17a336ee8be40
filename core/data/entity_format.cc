#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/characters.h"
#include "core/data/label_spelling.h"
#include "core/data/parts_format.h"

namespace noflip {
namespace {

using nlohmann::json;

// An entity as someone gave it, by its offsets, its words or both.
struct GivenEntity {
  Part part;
  bool has_offsets = false;
  std::optional<std::string> words;
};

const json& FirstField(const json& object, std::initializer_list<const char*> keys) {
  static const json kNull;
  for (const char* key : keys) {
    if (object.contains(key)) return object[key];
  }
  return kNull;
}

// pandas writes a whole number as 5.0 if its column has a gap, and some tools as "5".
std::optional<int32_t> OffsetIn(const json& value) {
  double number = value.is_number() ? value.get<double>() : -1;
  if (value.is_string() && !absl::SimpleAtod(value.get<std::string>(), &number))
    return std::nullopt;
  if (number < 0 || number > INT32_MAX || number != std::floor(number)) return std::nullopt;
  return static_cast<int32_t>(number);
}

std::optional<GivenEntity> EntityOf(const json& begin, const json& end, const json& labels,
                                    const json& words) {
  const json& label = labels.is_array() && labels.size() == 1 ? labels[0] : labels;
  if (!label.is_string() && !label.is_number()) return std::nullopt;
  GivenEntity entity;
  entity.part.label = CleanLabel(label.is_string() ? label.get<std::string>() : label.dump());
  if (words.is_string()) entity.words = words.get<std::string>();
  const std::optional<int32_t> from = OffsetIn(begin);
  const std::optional<int32_t> to = OffsetIn(end);
  if (from && to) {
    entity.part.begin = *from;
    entity.part.end = *to;
    entity.has_offsets = true;
  } else if (!begin.is_null() || !end.is_null() || !entity.words) {
    return std::nullopt;
  }
  if (entity.part.label.empty() || !IsPlainLabel(entity.part.label)) return std::nullopt;
  return entity;
}

// The keys are those of spaCy, Prodigy, doccano, Label Studio, Rasa and transformers.
std::optional<GivenEntity> EntityIn(const json& item) {
  if (item.is_array() && item.size() == 3) return EntityOf(item[0], item[1], item[2], {});
  if (item.is_array() && item.size() == 2) return EntityOf({}, {}, item[1], item[0]);
  if (!item.is_object()) return std::nullopt;
  return EntityOf(FirstField(item, {"start", "start_offset"}),
                  FirstField(item, {"end", "end_offset"}),
                  FirstField(item, {"label", "labels", "entity_group", "entity", "type"}),
                  FirstField(item, {"text"}));
}

absl::StatusOr<Part> Placed(GivenEntity entity, const Characters& text) {
  Part& part = entity.part;
  if (!entity.has_offsets) {
    const std::string words = entity.words.value_or("");
    const std::vector<Characters::Range> places = text.Find(words);
    if (places.size() != 1) {
      return Refuse("the entity ", Quoted(words), " occurs ", Counted(places.size(), "time"),
                    " in its text as whole words; give its start and end");
    }
    std::tie(part.begin, part.end) = places[0];
  }
  const std::string which =
      absl::StrCat("the entity ", Quoted(part.label), " from ", part.begin, " to ", part.end);
  constexpr std::string_view kHow = "; offsets count code points from 0, and leave out the end";
  if (part.end > text.size())
    return Refuse(which, " runs past a text of ", Counted(text.size(), "character"), kHow);
  const std::string_view words = text.Slice(part.begin, part.end);
  if (entity.has_offsets && entity.words && TrimSpaces(*entity.words) != TrimSpaces(words))
    return Refuse(which, " covers ", Quoted(words), ", and not ", Quoted(*entity.words), kHow);
  if (part.label == "O") return Refuse(which, " has the tag for no entity as its label; remove it");
  std::tie(part.begin, part.end) = text.WithoutOuterSpaces(part.begin, part.end);
  if (part.begin == part.end) return Refuse(which, " covers no word", kHow);
  return part;
}

class Entities final : public PartsFormat {
 public:
  Entities() : PartsFormat("entities") {}

  absl::StatusOr<Answer> Read(std::string_view text, std::string_view answer) const override {
    ASSIGN_OR_RETURN(std::vector<GivenEntity> given, Parse(answer));
    const Characters characters(text);
    Parts entities;
    for (GivenEntity& entity : given) {
      ASSIGN_OR_RETURN(entities.emplace_back(), Placed(std::move(entity), characters));
    }
    std::ranges::sort(entities);
    entities.erase(std::ranges::unique(entities).begin(), entities.end());
    if (const auto first = std::ranges::adjacent_find(entities, Overlap); first != entities.end()) {
      return Refuse("the entities ", Describe(first[0], characters), " and ",
                    Describe(first[1], characters),
                    " overlap, and a tagger gives each word one label; keep one");
    }
    return Answer{.label = Write(entities), .score = 1, .parts = std::move(entities)};
  }

  Parts PartsOf(std::string_view answer) const override {
    Parts entities;
    for (GivenEntity& entity : Parse(answer).value_or(std::vector<GivenEntity>()))
      entities.push_back(std::move(entity.part));
    std::ranges::sort(entities);
    return entities;
  }

  // A client cannot tell which kind of list an empty one is.
  std::optional<std::string> Adopt(std::string_view answer) const override {
    const absl::StatusOr<Answer> labels = LabelSetFormat().Read("", answer);
    return labels.ok() && labels->parts.empty() ? Write({}) : PartsFormat::Adopt(answer);
  }

  std::string Show(std::string_view text, std::string_view answer) const override {
    const Characters characters(text);
    std::vector<std::string> shown;
    for (const Part& entity : PartsOf(answer)) shown.push_back(Describe(entity, characters));
    return shown.empty() ? "no entity" : absl::StrJoin(shown, ", ");
  }

  bool CountsAbsence() const override { return false; }

  std::optional<Part> Carry(const Part& part, std::string_view from,
                            std::string_view to) const override {
    if (from == to) return part;
    const std::vector<Characters::Range> places =
        Characters(to).Find(Characters(from).Slice(part.begin, part.end));
    if (places.size() != 1) return std::nullopt;
    return Part{places[0].first, places[0].second, part.label};
  }

  absl::Status CheckRename(std::string_view /*from*/, std::string_view to) const override {
    if (to != "O") return absl::OkStatus();
    return Refuse("\"O\" is the tag for no entity; to stop tagging a label, retire it");
  }

 private:
  static std::string Describe(const Part& entity, const Characters& text) {
    if (entity.end > text.size())
      return absl::StrCat(entity.label, " ", entity.begin, "-", entity.end);
    return absl::StrCat(entity.label, " ", Quoted(text.Slice(entity.begin, entity.end)));
  }

  std::string WritePart(const Part& part) const override {
    return json::array({part.begin, part.end, part.label})
        .dump(-1, ' ', false, json::error_handler_t::replace);
  }

  absl::StatusOr<std::vector<GivenEntity>> Parse(std::string_view answer) const {
    const auto refuse = [&] {
      return Refuse(Quoted(answer), R"( is not a list of entities, such as [[0, 5, "PER"]] or )",
                    R"([{"start": 0, "end": 5, "label": "PER"}])");
    };
    const json root = json::parse(answer, nullptr, /*allow_exceptions=*/false);
    if (!root.is_object() || root.size() != 1 || !root.contains(key()) || !root[key()].is_array())
      return refuse();
    std::vector<GivenEntity> entities;
    for (const json& item : root[key()]) {
      std::optional<GivenEntity> entity = EntityIn(item);
      if (!entity) return refuse();
      entities.push_back(*std::move(entity));
    }
    return entities;
  }
};

}  // namespace

const PartsFormat& EntityFormat() {
  static const Entities kFormat;
  return kFormat;
}

}  // namespace noflip
