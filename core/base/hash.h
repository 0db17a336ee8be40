#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace noflip {

// SHA-256 of bytes that arrive in pieces.
class Sha256 {
 public:
  Sha256();
  void Add(std::string_view bytes);
  // The digest in lower-case hex. Call it once, last.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Sha256Hex(std::string_view bytes);

// The first eight bytes of the SHA-256, big-endian: the same on every machine and in every release.
uint64_t StableHash(std::string_view bytes);

}  // namespace noflip
