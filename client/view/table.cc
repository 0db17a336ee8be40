#include "client/view/table.h"

#include <utf8proc.h>

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

// The number of terminal columns that valid UTF-8 `text` occupies.
size_t Width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    int32_t code = 0;
    text.remove_prefix(
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code));
    width += utf8proc_charwidth(code);
  }
  return width;
}

}  // namespace

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::Render() const {
  constexpr size_t kMaxPaddedWidth = 82;  // One huge cell must not widen every line.
  std::vector<size_t> widths;
  std::vector<std::string> titles;
  for (size_t i = 0; i < columns_.size(); ++i) {
    size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, std::min(Width(row[i]), kMaxPaddedWidth));
    titles.push_back(columns_[i].title);
    widths.push_back(width == 0 ? 0 : std::max(width, titles[i].size()));
  }
  const auto render = [&](const std::vector<std::string>& cells) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - std::min(widths[i], Width(cells[i])), ' ');
      absl::StrAppend(&line, columns_[i].align == kRight ? padding + cells[i] : cells[i] + padding,
                      "  ");
    }
    absl::StripTrailingAsciiWhitespace(&line);
    return line.empty() ? line : line + "\n";
  };
  std::string text = render(titles);
  for (const auto& row : rows_) text += render(row);
  return text;
}

std::string Fields(const std::vector<std::pair<std::string, std::string>>& fields) {
  Table table({{""}, {""}});
  for (const auto& [name, value] : fields) {
    if (!value.empty()) table.Add({"  " + name, value});
  }
  return table.Render();
}

}  // namespace noflip::client
