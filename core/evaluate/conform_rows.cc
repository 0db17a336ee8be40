#include "core/evaluate/conform_rows.h"

#include "core/base/printable.h"
#include "core/predict/text_input.h"

namespace noflip {

absl::Status ConformRows(const Task& task, v1::TextInput input, std::span<v1::Row> rows) {
  for (v1::Row& row : rows) {
    RETURN_IF_ERROR(CheckInput(input, row.text()));
    if (row.label().empty() || &FormatOf(row.label()) == &task.format()) continue;
    const std::optional<std::string> adopted = task.format().Adopt(row.label());
    if (!adopted) {
      return Refuse(Quoted(row.text()), " has the answer ", QuotedAnswer(row.text(), row.label()),
                    ", but ", task.traits().on_other_format);
    }
    const absl::StatusOr<Answer> answer = task.format().Read(row.text(), *adopted);
    RETURN_IF_ERROR(About(Quoted(row.text()), answer.status()));
    row.set_label(answer->label);
  }
  return absl::OkStatus();
}

}  // namespace noflip
