#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// A connection to SQLite or PostgreSQL. Its Database lends it to one transaction at a time. Not
// thread-safe.
class SqlConnection {
 public:
  struct Binary {
    std::string_view bytes;
  };
  using Parameter = std::variant<std::string_view, Binary, int64_t>;
  using Parameters = std::initializer_list<Parameter>;  // For ?1, ?2, ...
  // The bytes of each column. Integers are written in decimal.
  using Row = std::vector<std::string>;

  SqlConnection() = default;
  SqlConnection(const SqlConnection&) = delete;
  SqlConnection& operator=(const SqlConnection&) = delete;
  virtual ~SqlConnection() = default;

  // Both take a single statement. The error of an Execute may be returned by a later call.
  virtual absl::StatusOr<std::vector<Row>> Query(std::string_view sql, Parameters parameters) = 0;
  virtual absl::Status Execute(std::string_view sql, Parameters parameters) {
    return Query(sql, parameters).status();
  }
};

}  // namespace noflip
