#pragma once

#include <span>
#include <vector>

namespace noflip {

// Vectors that are compared by their direction from a common centre.
class Directions {
 public:
  // An empty centre is the origin.
  explicit Directions(std::vector<float> centre = {}) : centre_(std::move(centre)) {}

  const std::vector<float>& centre() const { return centre_; }
  size_t bytes() const { return sizeof(float) * units_.size(); }

  // All vectors, and the centre, must have the same length.
  void Add(std::span<const float> vector);
  // The cosine between `vector` and each one that was added, in order.
  std::vector<float> Cosines(std::span<const float> vector) const;

 private:
  std::vector<float> Unit(std::span<const float> vector) const;

  std::vector<float> centre_;
  std::vector<float> units_;
};

}  // namespace noflip
