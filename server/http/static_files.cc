#include "server/http/static_files.h"

#include "absl/strings/strip.h"
#include "server/http/codec.h"
#include "server/http/embedded.h"
#include "server/http/openapi.h"

namespace noflip {
namespace {

// No user's text can run as a script, nothing loads from outside, and no other page can frame the
// console to have its buttons pressed.
constexpr const char* kContentPolicy =
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

std::string ContentTypeOf(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "application/octet-stream";
}

}  // namespace

std::optional<OutgoingReply> StaticFile(const IncomingRequest& request) {
  if (request.method != "GET") return std::nullopt;
  if (request.path == "/openapi.json") {
    static const std::string document = OpenApiDocument();
    return OutgoingReply{.content_type = kJsonType, .body = document};
  }
  std::string_view name =
      request.path == "/" ? std::string_view("/console/index.html") : request.path;
  if (!absl::ConsumePrefix(&name, "/console/")) return std::nullopt;
  const auto file = ConsoleFiles().find(name);
  if (file == ConsoleFiles().end()) return std::nullopt;
  return OutgoingReply{
      .content_type = ContentTypeOf(name),
      .body = std::string(file->second),
      .headers = {{"Content-Security-Policy", kContentPolicy}, {"Cache-Control", "no-cache"}}};
}

}  // namespace noflip
