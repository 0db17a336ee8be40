#include "client/cli/console.h"

#include <google/protobuf/json/json.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is initialised at compile time.
constinit absl::Mutex interrupt_mutex(absl::kConstInit);
std::function<void()> interrupt_handler ABSL_GUARDED_BY(interrupt_mutex);

void Write(std::FILE* file, std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), file);
  std::fflush(file);
}

std::string PrintableLines(std::string_view lines) {
  return absl::StrJoin(absl::StrSplit(lines, '\n'), "\n",
                       [](std::string* out, std::string_view line) { *out += Printable(line); });
}

}  // namespace

void Print(std::string_view lines) { Write(stdout, PrintableLines(lines)); }
void Note(std::string_view line) { Write(stderr, PrintableLines(line) + "\n"); }
void Warn(std::string_view line) { Note(absl::StrCat("warning: ", line)); }
void Emit(std::string_view bytes) { Write(stdout, bytes); }

std::string ToJson(const google::protobuf::Message& message, bool indented) {
  google::protobuf::json::PrintOptions options;
  options.add_whitespace = indented;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const absl::Status status = google::protobuf::json::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return json;
}

void WatchForInterrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int number = 0;
    if (sigwait(&signals, &number) != 0) return;
    const absl::MutexLock lock(interrupt_mutex);
    if (interrupt_handler) interrupt_handler();
    // Exiting by the signal tells a calling script to stop too. The first process of a container
    // ignores the signal, so it falls through to _Exit.
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
    std::_Exit(128 + number);
  }).detach();
}

OnInterrupt::OnInterrupt(std::function<void()> handler) {
  const absl::MutexLock lock(interrupt_mutex);
  interrupt_handler = std::move(handler);
}

OnInterrupt::~OnInterrupt() {
  const absl::MutexLock lock(interrupt_mutex);
  interrupt_handler = nullptr;
}

}  // namespace noflip::client
