# The libraries that several folders use. A library that one folder uses is found in that folder.

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

set(NOFLIP_ABSL
    absl::status absl::statusor absl::strings absl::str_format absl::time absl::synchronization
    absl::flat_hash_map absl::flat_hash_set absl::cleanup absl::log absl::check absl::span
    absl::function_ref)
