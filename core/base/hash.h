#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace noflip {

// Computes the SHA-256 of bytes that arrive in pieces.
class Sha256 {
 public:
  Sha256();
  void Add(std::string_view bytes);
  // Returns the digest in lower-case hex. This must be the last call.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Sha256Hex(std::string_view bytes);

// Returns the first eight bytes of the SHA-256, big-endian. Unlike std::hash, the value is the same
// on every machine and in every version.
uint64_t StableHash(std::string_view bytes);

}  // namespace noflip
