#pragma once

#include <map>
#include <string_view>

// Files that the build puts into the program.
namespace noflip {

using EmbeddedFiles = std::map<std::string_view, std::string_view>;  // The contents, by name.

// Every file of console/.
const EmbeddedFiles& ConsoleFiles();

// "api.pb" is a FileDescriptorSet of proto/noflip/v1, with its comments.
const EmbeddedFiles& ApiDescriptors();

}  // namespace noflip
