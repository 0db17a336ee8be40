#include "core/traffic/kept_texts.h"

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "core/base/periodic.h"
#include "core/store/collected_rows.h"

namespace noflip {
namespace {

constexpr int kMostWaiting = 10'000;  // In a model. Bounds the length of a transaction too.

}  // namespace

KeptTexts::KeptTexts(Registry& registry)
    : registry_(registry), flusher_(Every(std::chrono::seconds(2), [this] { Flush(); })) {}

void KeptTexts::Offer(const v1::Model& model, std::span<const std::string_view> texts) {
  if (model.keep_texts() == 0) return;
  const std::lock_guard lock(mutex_);
  std::deque<v1::Row>& rows = waiting_[model.name()];
  for (const std::string_view text : texts) {
    if (text.size() > kMostBytes || absl::StripAsciiWhitespace(text).empty()) continue;
    rows.emplace_back().set_text(text);
    if (rows.size() > kMostWaiting) rows.pop_front();
  }
}

void KeptTexts::Flush() {
  const std::lock_guard flushing(one_flush_);
  std::map<std::string, std::deque<v1::Row>> taken;
  {
    const std::lock_guard lock(mutex_);
    taken.swap(waiting_);
  }
  for (const auto& entry : taken) {
    const std::string& name = entry.first;
    const Rows rows(entry.second.begin(), entry.second.end());
    const absl::Status written = registry_.Write([&](Catalog& catalog) {
      const std::optional<v1::Model> model = catalog.Find<v1::Model>(name, name);
      size_t bytes = 0;
      for (const v1::Row& row : rows) bytes += row.text().size();
      RETURN_IF_ERROR(registry_.CheckRoom(bytes));
      if (model && model->keep_texts() > 0) KeepRequestTexts(catalog, *model, rows);
      return absl::OkStatus();
    });
    if (absl::IsUnavailable(written)) {
      const std::lock_guard lock(mutex_);
      std::deque<v1::Row>& waiting = waiting_[name];
      waiting.insert(waiting.begin(), rows.begin(), rows.end());
      while (waiting.size() > kMostWaiting) waiting.pop_front();
    } else if (!written.ok()) {
      LOG_EVERY_N_SEC(WARNING, 60) << "could not keep texts of " << name << ": " << written;
    }
  }
}

}  // namespace noflip
