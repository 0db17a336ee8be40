#include "core/traffic/intake.h"

#include "absl/cleanup/cleanup.h"

namespace noflip {
namespace {

constexpr size_t kLongRequestBytes = 16 << 10;

}  // namespace

// A request's place among the holders of one blend. Making it waits for that.
class Intake::Hold {
 public:
  Hold(Intake& intake, std::string id, std::unique_lock<std::mutex>& lock)
      : intake_(intake), id_(std::move(id)) {
    ++intake.previews_;
    const uint64_t ticket = intake.next_ticket_++;
    intake.moved_.wait(lock, [&] {
      return ticket == intake.next_served_ &&
             (intake.holders_.size() < kMostBlends || intake.holders_.contains(id_));
    });
    ++intake.next_served_;
    ++intake.holders_[id_];
    intake.moved_.notify_all();
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    blend.reset();
    const std::lock_guard lock(intake_.mutex_);
    --intake_.previews_;
    if (--intake_.holders_[id_] > 0) return;
    intake_.holders_.erase(id_);
    intake_.moved_.notify_all();
  }

  BlendPtr blend;

 private:
  Intake& intake_;
  const std::string id_;
};

absl::StatusOr<BlendPtr> Intake::Preview(const BlendKey& key, const Abandoned& abandoned) {
  std::unique_lock lock(mutex_);
  if (previews_ >= kMostPreviews) {
    return absl::ResourceExhaustedError(
        "too many requests for other weights than the live ones are waiting; retry after a pause");
  }
  const auto hold = std::make_shared<Hold>(*this, key.content_id(), lock);
  lock.unlock();
  RETURN_IF_ERROR(CheckWorthwhile(/*live=*/false, abandoned));
  ASSIGN_OR_RETURN(hold->blend, runtime_.blends.Get(key));
  return BlendPtr(hold, hold->blend.get());
}

absl::StatusOr<std::vector<Answer>> Intake::AnswerInTurn(Batcher::Request request,
                                                         std::span<const std::string_view> texts) {
  size_t bytes = 0;
  for (const std::string_view text : texts) bytes += text.size();
  std::vector<Encoding> encodings;
  {
    const bool is_long = bytes > kLongRequestBytes;
    if (is_long) long_requests_.acquire();
    const absl::Cleanup release = [&] {
      if (is_long) long_requests_.release();
    };
    RETURN_IF_ERROR(CheckWorthwhile(request.live, request.abandoned));
    encodings.reserve(texts.size());
    for (const std::string_view text : texts) encodings.push_back(request.blend->Encode(text));
  }
  request.texts = encodings;
  return runtime_.batcher.Run(request);
}

absl::Status Intake::CheckWorthwhile(bool live, const Abandoned& abandoned) {
  if (abandoned && abandoned()) {
    return absl::DeadlineExceededError("the request expired before its turn");
  }
  return runtime_.batcher.CheckRoom(live);
}

}  // namespace noflip
