#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace noflip {

// Notices that another column than the one with the usual name holds a file's labels: the usual one
// is empty throughout, or it has numbers and the other has a name for each.
class RivalColumns {
 public:
  // Once a label is a name, no other column matters.
  bool settled() const { return settled_; }

  void Add(int line, const std::string& label, const std::string& column, const std::string& cell);
  absl::Status Check(std::string_view label_column) const;

 private:
  struct Rival {
    int line = 0;                              // Its first with a value.
    std::map<std::string, std::string> names;  // By the label beside them.
    bool names_numbers = true;
  };

  std::map<std::string, Rival> rivals_;
  bool settled_ = false;
  bool labelled_ = false;
};

}  // namespace noflip
