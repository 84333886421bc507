#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace onnxsmith::tensorflow {

// An entry of a node's inputs: "node:1", "node" for port 0, or "^node" for a control edge.
struct TensorName {
  explicit TensorName(std::string_view text);
  // Always with the port.
  std::string ToString() const;

  std::string_view node;
  int port = 0;
  bool control = false;
};

std::string WithPort(std::string_view node, int64_t port);

// Makes names of the form "stem__7".
struct NameCounter {
  std::string Next(std::string_view stem);
  // Moves past a name that ends in "__7" or "__7:0".
  void Avoid(std::string_view name);

  int64_t last = 1;
};

// Whether `word` is one of the space-separated `words`.
bool IsAmong(std::string_view word, std::string_view words);

}  // namespace onnxsmith::tensorflow
