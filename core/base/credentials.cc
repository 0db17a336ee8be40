#include "core/base/credentials.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace noflip {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;
constexpr int kMinSecurityBits = 112;  // OpenSSL makes no connection with less.

using Reader = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

Reader ReaderOf(std::string_view pem) {
  return {BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())), BIO_free};
}

// Makes an encrypted key fail to load. OpenSSL's default callback would prompt on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

Certificate NextCertificate(const Reader& reader) {
  return {PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr), X509_free};
}

// Refuses a certificate with which every handshake would fail, so that the error comes at startup.
absl::Status CheckUsable(X509* certificate) {
  if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0) {
    return absl::InvalidArgumentError("its certificate has expired; renew it");
  }
  int signature_bits = kMinSecurityBits;
  if (X509_self_signed(certificate, /*verify_signature=*/0) != 1) {
    X509_get_signature_info(certificate, nullptr, nullptr, &signature_bits, nullptr);
  }
  const int key_bits = EVP_PKEY_get_security_bits(X509_get0_pubkey(certificate));
  if (std::min(key_bits, signature_bits) >= kMinSecurityBits) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "it or its certificate is too weak for TLS; use P-256, or RSA with 2,048 bits, and SHA-256");
}

}  // namespace

absl::StatusOr<std::string> NewToken() {
  std::array<unsigned char, 32> bits{};
  if (RAND_bytes(bits.data(), bits.size()) != 1) {
    return absl::InternalError("the system gives no random numbers");
  }
  return absl::StrCat(kTokenPrefix, absl::BytesToHexString(
                                        {reinterpret_cast<const char*>(bits.data()), bits.size()}));
}

bool EqualInConstantTime(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

absl::StatusOr<std::string> ReadCredentialFile(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot open " + file.string());
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::string content;
  std::array<char, 8192> piece{};
  while (content.size() <= kMaxFileBytes) {
    const ssize_t size = read(descriptor, piece.data(), piece.size());
    if (size == 0) return content;
    if (size > 0) {
      content.append(piece.data(), size);
    } else if (errno != EINTR) {
      return absl::ErrnoToStatus(errno, "cannot read " + file.string());
    }
  }
  return absl::InvalidArgumentError(file.string() + " is larger than 4 MiB; is it the right file?");
}

absl::Status CheckCertificates(std::string_view pem) {
  const absl::Cleanup clear_errors = [] { ERR_clear_error(); };
  const Reader reader = ReaderOf(pem);
  int count = 0;
  while (NextCertificate(reader)) ++count;
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return absl::InvalidArgumentError("a certificate in it is damaged or cut short");
  }
  if (count > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "it holds no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----");
}

absl::Status CheckPrivateKey(std::string_view pem, std::string_view certificates) {
  const absl::Cleanup clear_errors = [] { ERR_clear_error(); };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(ReaderOf(pem).get(), nullptr, NoPassphrase, nullptr), EVP_PKEY_free);
  if (!key) {
    return absl::InvalidArgumentError(
        "it holds no private key in PEM without a passphrase; `openssl pkey` writes one");
  }
  const Certificate certificate = NextCertificate(ReaderOf(certificates));
  if (certificate && X509_check_private_key(certificate.get(), key.get()) == 1) {
    return CheckUsable(certificate.get());
  }
  return absl::InvalidArgumentError("it is not the key of the certificate that is given with it");
}

}  // namespace noflip
