#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace noflip::client {

// Lines for a person, with whatever could steer a terminal escaped: results on stdout, and all else
// on stderr.
void Print(std::string_view lines);
void Note(std::string_view line);
void Warn(std::string_view line);

// Bytes for a program, on stdout as they are.
void Emit(std::string_view bytes);

// With proto field names, and zeros included.
std::string ToJson(const google::protobuf::Message& message, bool indented = true);

// Lets OnInterrupt work. Call it before any other thread starts.
void WatchForInterrupts();

// While this lives, Ctrl-C or SIGTERM calls `last_act` on another thread before it ends the
// program. One at a time.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> last_act);
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;
  ~OnInterrupt();
};

}  // namespace noflip::client
