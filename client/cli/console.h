#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace noflip::client {

// These write text for a person, and escape the characters that could control a terminal. Print
// writes results to stdout; Note and Warn write to stderr.
void Print(std::string_view lines);
void Note(std::string_view line);
void Warn(std::string_view line);

// Writes output for a program to stdout, without escaping it.
void Emit(std::string_view bytes);

// The JSON has the proto's own field names, and includes fields whose value is zero.
std::string ToJson(const google::protobuf::Message& message, bool indented = true);

// Starts the thread that handles signals for OnInterrupt. Call it before any other thread starts,
// so that every thread inherits the blocked signals.
void WatchForInterrupts();

// While this object exists, Ctrl-C or SIGTERM calls `handler` on another thread before it ends the
// program. Only one may exist at a time.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> handler);
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;
  ~OnInterrupt();
};

}  // namespace noflip::client
