#include "core/store/bucket.h"

#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr int kTries = 3;
constexpr size_t kMaxErrorBytes = 4096;

// Returns the value of the first of these environment variables that is set and not empty.
std::string FirstAwsVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables.
    const std::string_view value = absl::NullSafeStringView(std::getenv(name));
    if (!value.empty()) return std::string(absl::StripAsciiWhitespace(value));
  }
  return "";
}

// Whether `path` can go into a URL and into XML without escaping.
bool NeedsNoEscaping(std::string_view path) {
  const std::vector<std::string_view> parts = absl::StrSplit(path, '/');
  return std::ranges::all_of(parts, [](std::string_view part) {
    return !part.empty() && part.front() != '.' && std::ranges::all_of(part, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    });
  });
}

std::vector<std::string> XmlElementTexts(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(xml, absl::StrCat("<", name, ">"));
  std::vector<std::string> texts;
  for (size_t i = 1; i < parts.size(); ++i)
    texts.emplace_back(parts[i].substr(0, parts[i].find('<')));
  return texts;
}

// A refused request is UNAVAILABLE, like an outage. Keys expire and get replaced, and callers must
// retry then instead of treating a blob as lost.
absl::Status ErrorOf(int64_t http_status, std::string_view body) {
  const std::vector<std::string> codes = XmlElementTexts(body, "Code");
  const std::string code = codes.empty() ? absl::StrCat("HTTP ", http_status) : Printable(codes[0]);
  if (code == "NoSuchBucket") return absl::UnavailableError("there is no such bucket");
  if (http_status == 404) return absl::NotFoundError("there is no such object");
  if (http_status >= 500 || http_status == 429 || code == "RequestTimeout") {
    return absl::UnavailableError("the bucket is out of reach: " + code);
  }
  return absl::UnavailableError(absl::StrCat(
      "the bucket refused (", code,
      "); check AWS_REGION, the keys, and their rights to get, put, delete and list objects"));
}

}  // namespace

struct Bucket::Request {
  static size_t Read(char* out, size_t /*one*/, size_t size, void* state) {
    auto& self = *static_cast<Request*>(state);
    const size_t count = self.unsent.copy(out, size);
    self.unsent.remove_prefix(count);
    return count;
  }

  // A retry starts the body again, so this skips the bytes that the sink has already received.
  static size_t Write(char* data, size_t /*one*/, size_t size, void* state) {
    auto& self = *static_cast<Request*>(state);
    if (self.HttpStatus() != 200 || !self.sink) {
      if (self.error_body.size() < kMaxErrorBytes) self.error_body.append(data, size);
      return size;
    }
    const size_t known = std::min(size, self.delivered - self.received);
    self.received += size;
    self.delivered += size - known;
    self.stopped = CatchExceptions([&] { return self.sink({data + known, size - known}); });
    return self.stopped.ok() ? size : CURL_WRITEFUNC_ERROR;
  }

  int64_t HttpStatus() const {
    long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  std::string_view method;
  std::string path;  // Relative to the bucket's root, with any query.
  std::string_view content;
  std::string sha256 = Sha256Hex("");
  Sink sink;
  size_t delivered = 0;
  // The fields below belong to the current try.
  CURL* curl = nullptr;
  std::string_view unsent;
  size_t received = 0;
  std::string error_body;
  absl::Status stopped;
};

absl::StatusOr<std::unique_ptr<Bucket>> Bucket::Open(const std::string& url) {
  std::string_view path = absl::StripSuffix(url, "/");
  if (!absl::ConsumePrefix(&path, "s3://") || !NeedsNoEscaping(path)) {
    return absl::InvalidArgumentError(
        "the bucket of the blobs must be s3://BUCKET or s3://BUCKET/PREFIX, in letters, digits, "
        "\"-\", \"_\" and "
        "\".\"; the endpoint goes in AWS_ENDPOINT_URL");
  }
  auto bucket = std::make_unique<Bucket>();
  const auto [name, prefix] =
      std::pair<std::string, std::string>(absl::StrSplit(path, absl::MaxSplits('/', 1)));
  bucket->url_ = absl::StrCat("s3://", path);
  bucket->prefix_ = prefix.empty() ? "" : prefix + "/";
  bucket->key_id_ = FirstAwsVariable({"AWS_ACCESS_KEY_ID"});
  bucket->secret_ = FirstAwsVariable({"AWS_SECRET_ACCESS_KEY"});
  bucket->session_token_ = FirstAwsVariable({"AWS_SESSION_TOKEN"});
  bucket->ca_file_ = FirstAwsVariable({"AWS_CA_BUNDLE", "SSL_CERT_FILE"});
  bucket->region_ = FirstAwsVariable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (bucket->region_.empty()) bucket->region_ = "us-east-1";
  if (bucket->key_id_.empty() || bucket->secret_.empty()) {
    return absl::FailedPreconditionError(
        "a bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  if (!NeedsNoEscaping(bucket->region_) ||
      !std::ranges::all_of(bucket->session_token_, absl::ascii_isgraph)) {
    return absl::FailedPreconditionError("AWS_REGION or AWS_SESSION_TOKEN has a stray character");
  }
  const std::string amazon = absl::StrCat("s3.", bucket->region_, ".amazonaws.com/");
  const std::string endpoint = FirstAwsVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (endpoint.starts_with("http://") || endpoint.starts_with("https://")) {
    bucket->root_ = absl::StrCat(absl::StripSuffix(endpoint, "/"), "/", name, "/");
  } else if (!endpoint.empty()) {
    return absl::FailedPreconditionError("AWS_ENDPOINT_URL must start with https:// or http://");
    // A wildcard certificate does not cover a bucket name with dots, so such a name goes in the
    // path.
  } else {
    bucket->root_ = name.find('.') == name.npos ? absl::StrCat("https://", name, ".", amazon)
                                                : absl::StrCat("https://", amazon, name, "/");
  }
  return bucket;
}

absl::Status Bucket::Put(const std::string& name, std::string_view content,
                         const std::string& sha256) {
  return Send({.method = "PUT", .path = prefix_ + name, .content = content, .sha256 = sha256});
}

absl::Status Bucket::Get(const std::string& name, const Sink& sink) {
  return Send({.method = "GET", .path = prefix_ + name, .sink = sink});
}

absl::StatusOr<bool> Bucket::Has(const std::string& name) {
  absl::Status status = Send({.method = "HEAD", .path = prefix_ + name});
  if (status.ok() || absl::IsNotFound(status)) return status.ok();
  return status;
}

absl::Status Bucket::Delete(const std::string& name) {
  const absl::Status status = Send({.method = "DELETE", .path = prefix_ + name});
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::StatusOr<std::vector<std::string>> Bucket::List(const std::string& folder) {
  const auto escaped = [](std::string_view text) {
    const std::unique_ptr<char, void (*)(void*)> result(
        curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
    return std::string(absl::NullSafeStringView(result.get()));
  };
  const std::string start = prefix_ + folder;
  std::vector<std::string> names;
  for (std::string after;;) {
    std::string xml;
    const auto keep = [&](std::string_view piece) {
      xml += piece;
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(Send({.method = "GET",
                          .path = absl::StrCat("?list-type=2&prefix=", escaped(start), after),
                          .sink = keep}));
    const std::vector<std::string> keys = XmlElementTexts(xml, "Key");
    for (const std::string& key : keys) names.emplace_back(absl::StripPrefix(key, start));
    if (keys.empty() || XmlElementTexts(xml, "IsTruncated") != std::vector<std::string>{"true"}) {
      return names;
    }
    after = "&start-after=" + escaped(keys.back());
  }
}

absl::Status Bucket::Send(Request request) {
  absl::Status status = Try(request);
  for (int tries = 1; tries < kTries && absl::IsUnavailable(status); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100 * tries));
    status = Try(request);
  }
  if (absl::IsUnavailable(status)) ++outages_;
  return request.stopped.ok() ? About(url_, status) : request.stopped;
}

absl::Status Bucket::Try(Request& request) const {
  // Each thread keeps one handle, so that its connection is reused.
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> kHandle(curl_easy_init(),
                                                                    curl_easy_cleanup);
  CURL* curl = request.curl = kHandle.get();
  if (curl == nullptr) return absl::InternalError("cannot start libcurl");
  request.unsent = request.content;
  request.received = 0;
  request.error_body.clear();
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, ("x-amz-content-sha256: " + request.sha256).c_str()),
      curl_slist_free_all);
  if (!session_token_.empty()) {
    curl_slist_append(headers.get(), ("x-amz-security-token: " + session_token_).c_str());
  }
  curl_easy_setopt(curl, CURLOPT_URL, (root_ + request.path).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, absl::StrCat("aws:amz:", region_, ":s3").c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, key_id_.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, secret_.c_str());
  if (!ca_file_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file_.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 3L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  // A transfer is given up after 5 seconds without progress, or 60 for a large upload, which the
  // store may take a while to acknowledge.
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, request.content.size() > (1 << 20) ? 60L : 5L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L * 1024);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, std::string(request.method).c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  if (request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE,
                     static_cast<curl_off_t>(request.content.size()));
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, Request::Read);
    curl_easy_setopt(curl, CURLOPT_READDATA, &request);
  }
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Request::Write);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &request);

  const CURLcode code = curl_easy_perform(curl);
  const int64_t http_status = request.HttpStatus();
  curl_easy_reset(curl);
  if (!request.stopped.ok()) return absl::CancelledError();
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    return absl::UnavailableError(
        "its certificate is not trusted; set AWS_CA_BUNDLE to a file with its authority");
  }
  if (http_status >= 300) return ErrorOf(http_status, request.error_body);
  if (code == CURLE_OK) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("the bucket is out of reach: ", curl_easy_strerror(code)));
}

}  // namespace noflip
