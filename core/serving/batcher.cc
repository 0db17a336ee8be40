#include "core/serving/batcher.h"

#include <algorithm>

#include "core/base/status.h"

namespace noflip {
namespace {

constexpr std::chrono::milliseconds kLongestYield(100);

size_t OneTurn(size_t tokens) { return std::min(tokens, Batcher::kBatchTokens); }

// What a request counts towards kMostTokens. It takes turns, so no size lets it fill the queue.
size_t Burden(size_t tokens) { return std::min(tokens, Batcher::kMostTokens / 16); }

}  // namespace

Batcher::Batcher(Observer& observer)
    : observer_(observer), thread_([this](const std::stop_token& stop) { Serve(stop); }) {}

void Batcher::LimitWait(std::chrono::duration<double> most) {
  const std::lock_guard lock(mutex_);
  most_wait_ = most;
}

absl::Status Batcher::CheckRoom(bool live) {
  const std::lock_guard lock(mutex_);
  return CheckRoomLocked(live);
}

absl::Status Batcher::CheckRoomLocked(bool live) const {
  const size_t weight = live ? 1 : 2;
  const bool too_slow = tokens_ahead_ > 2 * kBatchTokens &&
                        static_cast<double>(weight * tokens_ahead_) * pace_ >= most_wait_.count();
  if (too_slow || weight * requests_ >= kMostRequests || weight * tokens_ >= kMostTokens) {
    return absl::ResourceExhaustedError(
        "the server has more texts waiting than it can answer soon; retry after a pause");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Answer>> Batcher::Run(const Request& request) {
  if (request.texts.empty()) return std::vector<Answer>();
  Waiting waiting{.request = &request, .since = std::chrono::steady_clock::now()};
  for (const Encoding& text : request.texts) waiting.tokens_left += text.ids.size();

  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(CheckRoomLocked(request.live));
  ++requests_;
  tokens_ += Burden(waiting.tokens_left);
  tokens_ahead_ += OneTurn(waiting.tokens_left);
  queue_.push_back(&waiting);
  arrived_.notify_one();
  waiting.finished.wait(lock, [&] { return waiting.done; });
  RETURN_IF_ERROR(waiting.status);
  return std::move(waiting.answers);
}

void Batcher::Yield() {
  std::unique_lock lock(mutex_);
  if (requests_ == 0 || std::chrono::steady_clock::now() < unhindered_until_) return;
  if (idle_.wait_for(lock, kLongestYield, [this] { return requests_ == 0; })) return;
  unhindered_until_ = std::chrono::steady_clock::now() + kLongestYield / 10;
}

void Batcher::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (arrived_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    const std::vector<Share> batch = TakeBatch();
    if (batch.empty()) continue;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    Compute(batch);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    lock.lock();
    NotePace(batch, took);
    for (const auto& [waiting, texts, tokens] : batch) {
      tokens_ahead_ -= OneTurn(waiting->tokens_left) - OneTurn(waiting->tokens_left - tokens);
      tokens_ -= Burden(waiting->tokens_left) - Burden(waiting->tokens_left - tokens);
      waiting->tokens_left -= tokens;
      if (waiting->status.ok() && waiting->answers.size() < waiting->request->texts.size()) {
        queue_.push_back(waiting);
      } else {
        Finish(*waiting);
      }
    }
  }
}

std::vector<Batcher::Share> Batcher::TakeBatch() {
  std::vector<Share> batch;
  size_t tokens = 0;
  for (auto at = queue_.begin(); at != queue_.end() && tokens < kBatchTokens;) {
    Waiting& waiting = **at;
    const Request& request = *waiting.request;
    if (!batch.empty() && (request.blend != batch[0].waiting->request->blend ||
                           request.live != batch[0].waiting->request->live)) {
      ++at;
      continue;
    }
    at = queue_.erase(at);
    if (request.abandoned && request.abandoned()) {
      waiting.status = absl::DeadlineExceededError("the request expired before its turn");
      Finish(waiting);
      continue;
    }
    if (waiting.answers.empty()) {
      const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - waiting.since;
      observer_.OnQueueWait(request.live, waited.count());
    }
    Share share{&waiting, 0, 0};
    for (const Encoding& text : request.texts.subspan(waiting.answers.size())) {
      if (tokens + share.tokens >= kBatchTokens) break;
      ++share.texts;
      share.tokens += text.ids.size();
    }
    tokens += share.tokens;
    batch.push_back(share);
  }
  return batch;
}

void Batcher::Compute(std::span<const Share> batch) {
  std::vector<const Encoding*> texts;
  size_t tokens = 0;
  int top_k = 0;
  for (const Share& share : batch) {
    const Request& request = *share.waiting->request;
    for (const Encoding& text : request.texts.subspan(share.waiting->answers.size(), share.texts)) {
      texts.push_back(&text);
    }
    tokens += share.tokens;
    top_k = std::max(top_k, request.top_k);
  }
  const Request& first = *batch[0].waiting->request;
  observer_.OnBatch(first.live, static_cast<int>(texts.size()), static_cast<int>(tokens));
  auto answers = CatchExceptions([&] { return first.blend->Run(texts, top_k); });
  if (!answers.ok() && batch.size() > 1) {
    // Halving finds whose fault it is in few passes.
    Compute(batch.first(batch.size() / 2));
    Compute(batch.subspan(batch.size() / 2));
    return;
  }

  size_t next = 0;
  for (const Share& share : batch) {
    Waiting& waiting = *share.waiting;
    waiting.status = answers.status();
    for (size_t i = 0; answers.ok() && i < share.texts; ++i) {
      Answer& answer = waiting.answers.emplace_back(std::move((*answers)[next++]));
      answer.top.resize(std::min<size_t>(answer.top.size(), waiting.request->top_k));
    }
  }
}

void Batcher::NotePace(std::span<const Share> batch, std::chrono::duration<double> took) {
  size_t tokens = 0;
  for (const Share& share : batch) tokens += share.tokens;
  if (tokens < kBatchTokens / 2) return;  // A small batch costs more a token than a queue does.
  std::shift_right(paces_.begin(), paces_.end(), 1);
  paces_[0] = took.count() / static_cast<double>(tokens);
  auto sorted = paces_;
  std::ranges::sort(sorted);
  pace_ = sorted[sorted.size() / 2];
}

void Batcher::Finish(Waiting& waiting) {
  tokens_ahead_ -= OneTurn(waiting.tokens_left);
  tokens_ -= Burden(waiting.tokens_left);
  waiting.done = true;
  waiting.finished.notify_one();
  if (--requests_ == 0) idle_.notify_all();
}

}  // namespace noflip
