// Rasa's training data in YAML: under "nlu", intents with their examples.

#include <yaml-cpp/yaml.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/formats/formats.h"

namespace noflip {
namespace {

int LineOfNode(const YAML::Node& node) { return node.Mark().line + 1; }

// "to [Paris](city)", "to [Paris]{...}" and "to [Paris][{...}]" all become "to Paris".
std::string WithoutEntityMarks(std::string_view example) {
  std::string text;
  for (size_t close = 0; (close = example.find(']')) != example.npos;) {
    const std::string_view before = example.substr(0, close);
    const std::string_view after = example.substr(close + 1);
    const size_t open = before.rfind('[');
    const char closer = after.starts_with('(')    ? ')'
                        : after.starts_with('{')  ? '}'
                        : after.starts_with("[{") ? ']'
                                                  : '\0';
    const size_t end = open == before.npos || closer == '\0' ? after.npos : after.find(closer);
    if (end == after.npos) {
      absl::StrAppend(&text, before, "]");
      example = after;
    } else {
      absl::StrAppend(&text, before.substr(0, open), before.substr(open + 1));
      example = after.substr(end + 1);
    }
  }
  return absl::StrCat(text, example);
}

absl::Status AddExample(int line, std::string_view example, const std::string& intent,
                        RowBuilder& rows) {
  if (!IsValidUtf8(example) || !IsValidUtf8(intent)) {
    return ErrorAtLine(line, "an escape gives no valid character; write the character itself");
  }
  return rows.Add(line, WithoutEntityMarks(absl::StripAsciiWhitespace(example)), intent);
}

absl::Status AddIntent(const YAML::Node& entry, std::string_view content, RowBuilder& rows) {
  const std::string intent = entry["intent"].Scalar();
  const YAML::Node examples = entry["examples"];
  if (!examples || examples.IsNull()) {
    rows.LeaveOut("empty intent", LineOfNode(entry));
    return absl::OkStatus();
  }
  const auto refuse = [](int line) {
    return ErrorAtLine(line, R"(not an example; under "examples: |", start each line with "- ")");
  };
  if (examples.IsMap()) return refuse(LineOfNode(examples));
  for (const YAML::Node& example : examples) {  // Examples with metadata are a list.
    const YAML::Node text = example.IsMap() ? example["text"] : example;
    if (!text || !text.IsScalar()) return refuse(LineOfNode(example));
    RETURN_IF_ERROR(AddExample(LineOfNode(example), text.Scalar(), intent, rows));
  }
  int line = LineOfNode(examples);
  // Without the "|" after "examples:", YAML joins all examples into one line.
  const size_t start = std::min<size_t>(examples.Mark().pos, content.size());
  if (absl::StrContains(examples.Scalar(), " - ") && !absl::StrContains(examples.Scalar(), "\n-") &&
      !content.substr(start).starts_with('|')) {
    return refuse(line);
  }

  for (std::string_view example : absl::StrSplit(examples.Scalar(), '\n')) {
    ++line;
    example = absl::StripAsciiWhitespace(example);
    if (example.empty() || example.starts_with('#')) continue;
    if (!absl::ConsumePrefix(&example, "-")) return refuse(line);
    RETURN_IF_ERROR(AddExample(line, example, intent, rows));
  }
  return absl::OkStatus();
}

absl::Status AddDocument(std::string_view content, RowBuilder& rows) {
  const YAML::Node document = YAML::Load(std::string(content));
  bool found = false;
  for (const auto& section : document.IsMap() ? document : YAML::Node()) {
    if (section.first.Scalar() != "nlu" || !section.second.IsSequence()) continue;
    found = true;
    for (const YAML::Node& entry : section.second) {
      const auto has = [&](const char* key) { return entry.IsMap() && entry[key].IsDefined(); };
      if (!has("intent") && (has("synonym") || has("regex") || has("lookup"))) {
        rows.LeaveOut("entity list", LineOfNode(entry));
      } else if (has("intent") && entry.size() == 1U + has("examples") + has("metadata")) {
        RETURN_IF_ERROR(AddIntent(entry, content, rows));
      } else {
        return ErrorAtLine(LineOfNode(entry), R"(an entry of "nlu" has one "intent" and one )",
                           R"("examples"; check its dashes and its indentation)");
      }
    }
  }
  if (found) return absl::OkStatus();
  return Refuse(R"(is YAML without Rasa's list "nlu"; give the file that has the intents' )",
                "examples, such as data/nlu.yml");
}

}  // namespace

bool IsYaml(const Source& source) {
  for (const std::string_view line : absl::StrSplit(source.content, '\n', absl::SkipWhitespace())) {
    if (line.starts_with('#')) continue;
    // A table or JSON may have any name, and may quote YAML.
    if (line.substr(0, line.find(':')).find_first_of(",;\t|") != line.npos) return false;
    return source.extension == ".yml" || source.extension == ".yaml" ||
           ((line.starts_with("nlu:") || absl::StrContains(source.content, "\nnlu:")) &&
            absl::StrContains(source.content, "intent:"));
  }
  return false;
}

absl::Status ReadRasa(const Source& source, RowBuilder& rows) {
  RETURN_IF_ERROR(CheckLineCount(source));
  const size_t second = source.content.find("\n---", source.content.find("nlu:"));
  if (second != std::string_view::npos && source.content.find(':', second) != std::string::npos) {
    return Refuse(R"(holds several YAML documents; remove the lines "---" between them)");
  }
  try {
    return AddDocument(source.content, rows);
  } catch (const YAML::Exception& error) {
    return ErrorAtLine(error.mark.line + 1, "not valid YAML: ", Printable(error.msg),
                       "; check its indentation and its quotes");
  }
}

}  // namespace noflip
