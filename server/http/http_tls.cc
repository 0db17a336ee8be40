#include "server/http/http_tls.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

namespace noflip {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> BioOver(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all};
}

Owned<STACK_OF(X509)> ReadCertificates(const std::string& pem) {
  Owned<STACK_OF(X509)> all(sk_X509_new_null(), OSSL_STACK_OF_X509_free);
  const Owned<BIO> reader = BioOver(pem);
  while (X509* one = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr))
    sk_X509_push(all.get(), one);
  return all;
}

std::string TextOf(const ASN1_STRING* value) {
  unsigned char* utf8 = nullptr;
  const int size = ASN1_STRING_to_UTF8(&utf8, value);
  std::string text = size > 0 ? std::string(reinterpret_cast<const char*>(utf8), size) : "";
  OPENSSL_free(utf8);
  return text;
}

std::string TextOf(const GENERAL_NAME& name) {
  int type = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(&name, &type));
  if (type == GEN_DNS || type == GEN_EMAIL || type == GEN_URI) return TextOf(value);
  if (type != GEN_IPADD) return "";
  const int size = ASN1_STRING_length(value);
  if (size != sizeof(in_addr) && size != sizeof(in6_addr)) return "";
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(size == sizeof(in_addr) ? AF_INET : AF_INET6, ASN1_STRING_get0_data(value), text.data(),
            text.size());
  return text.data();
}

std::string TextOf(const X509_NAME& subject) {
  const Owned<BIO> writer(BIO_new(BIO_s_mem()), BIO_free_all);
  X509_NAME_print_ex(writer.get(), &subject, 0, XN_FLAG_RFC2253);
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(writer.get(), &bytes);
  return size > 0 ? std::string(bytes, size) : "";
}

}  // namespace

struct HttpTls::Identity {
  Owned<STACK_OF(X509)> chain;  // Without the server's own certificate.
  Owned<X509> certificate;
  Owned<EVP_PKEY> key;
  Owned<X509_STORE> authorities;
};

absl::Status HttpTls::Install(const std::vector<std::string>& pem) {
  Owned<STACK_OF(X509)> chain = ReadCertificates(pem[0]);
  Owned<X509> certificate(sk_X509_shift(chain.get()), X509_free);
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(BioOver(pem[1]).get(), nullptr, nullptr, nullptr),
                      EVP_PKEY_free);
  if (!certificate || !key)
    return absl::InvalidArgumentError("the HTTP port cannot use these files");
  Owned<X509_STORE> authorities(X509_STORE_new(), X509_STORE_free);
  const Owned<STACK_OF(X509)> trusted = ReadCertificates(mutual_ ? pem[2] : "");
  for (int i = 0; i < sk_X509_num(trusted.get()); ++i)
    X509_STORE_add_cert(authorities.get(), sk_X509_value(trusted.get(), i));
  const absl::MutexLock lock(mutex_);
  identity_ = std::make_shared<const Identity>(
      Identity{std::move(chain), std::move(certificate), std::move(key), std::move(authorities)});
  return absl::OkStatus();
}

void HttpTls::Configure(SSL_CTX& context) {
  SSL_CTX_set_cert_cb(
      &context,
      [](SSL* connection, void* self) {
        return static_cast<HttpTls*>(self)->Apply(*connection) ? 1 : 0;
      },
      this);
  if (mutual_)
    SSL_CTX_set_verify(&context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // A resumed session would let in a caller whose authority has been removed.
  SSL_CTX_set_session_cache_mode(&context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(&context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(&context, 0);
}

bool HttpTls::Apply(SSL& connection) {
  const absl::MutexLock lock(mutex_);
  return identity_ &&
         SSL_use_cert_and_key(&connection, identity_->certificate.get(), identity_->key.get(),
                              identity_->chain.get(), /*override=*/1) == 1 &&
         SSL_set1_verify_cert_store(&connection, identity_->authorities.get()) == 1;
}

std::optional<std::vector<std::string>> CertificateNames(const SSL& connection) {
  const X509* certificate = SSL_get0_peer_certificate(&connection);
  if (certificate == nullptr) return std::nullopt;
  std::vector<std::string> names;
  const X509_NAME* subject = X509_get_subject_name(certificate);
  if (const int common = X509_NAME_get_index_by_NID(subject, NID_commonName, -1); common >= 0)
    names.push_back(TextOf(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common))));
  const Owned<GENERAL_NAMES> others(static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(
                                        certificate, NID_subject_alt_name, nullptr, nullptr)),
                                    GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(others.get()); ++i)
    names.push_back(TextOf(*sk_GENERAL_NAME_value(others.get(), i)));
  names.push_back(TextOf(*subject));
  std::erase(names, "");
  return names;
}

}  // namespace noflip
