#pragma once

#include <functional>
#include <string>

namespace noflip {

// Called with a model's name after each committed change to what it serves, so that whoever serves
// it reads it again. The change takes effect for requests when this returns.
using OnChange = std::function<void(const std::string& model)>;

}  // namespace noflip
