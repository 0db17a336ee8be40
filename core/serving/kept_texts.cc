#include "core/serving/kept_texts.h"

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "core/base/periodic.h"
#include "core/store/collected_rows.h"

namespace noflip {
namespace {

// This many texts of one model may wait to be written, which also bounds a transaction.
constexpr int kMaxWaiting = 10'000;

}  // namespace

KeptTexts::KeptTexts(Registry& registry)
    : registry_(registry),
      flusher_(RunPeriodically(std::chrono::seconds(2), [this] { Flush(); })) {}

void KeptTexts::Offer(const v1::Model& model, std::span<const std::string_view> texts) {
  if (model.keep_texts() == 0) return;
  const absl::MutexLock lock(mutex_);
  std::deque<v1::Row>& rows = waiting_[model.name()];
  for (const std::string_view text : texts) {
    if (text.size() > kMaxBytes || absl::StripAsciiWhitespace(text).empty()) continue;
    rows.emplace_back().set_text(text);
    if (rows.size() > kMaxWaiting) rows.pop_front();
  }
}

void KeptTexts::Flush() {
  const absl::MutexLock flushing(one_flush_);
  std::map<std::string, std::deque<v1::Row>> taken;
  {
    const absl::MutexLock lock(mutex_);
    taken.swap(waiting_);
  }
  for (const auto& entry : taken) {
    const std::string& name = entry.first;
    const Rows rows(entry.second.begin(), entry.second.end());
    const absl::Status written = registry_.Write([&](Catalog& catalog) {
      const std::optional<v1::Model> model = catalog.Find<v1::Model>(name, name);
      size_t bytes = 0;
      for (const v1::Row& row : rows) bytes += row.text().size();
      RETURN_IF_ERROR(registry_.CheckFreeSpace(bytes));
      if (model && model->keep_texts() > 0) KeepRequestTexts(catalog, *model, rows);
      return absl::OkStatus();
    });
    if (absl::IsUnavailable(written)) {
      const absl::MutexLock lock(mutex_);
      std::deque<v1::Row>& waiting = waiting_[name];
      waiting.insert(waiting.begin(), rows.begin(), rows.end());
      while (waiting.size() > kMaxWaiting) waiting.pop_front();
    } else if (!written.ok()) {
      LOG_EVERY_N_SEC(WARNING, 60) << "could not keep texts of " << name << ": " << written;
    }
  }
}

}  // namespace noflip
