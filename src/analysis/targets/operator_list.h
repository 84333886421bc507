#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/node.h"

namespace onnxsmith {

// "Relu", or "com.microsoft:Gelu".
std::string QualifiedOperator(const Node& node);

// Operators as a user names them: in any case, and with a domain as in "com.microsoft:Gelu" or "com.microsoft.Gelu".
class OperatorList {
 public:
  void Add(std::string_view entry);
  // Adds a list as people write one: a name to a line, separated by commas or spaces, or as a JSON, YAML or Markdown
  // list, with comments after # or //. Refuses an empty list, and a table that marks some as unsupported.
  void Read(std::string_view text);

  // A name without a domain means ONNX's own operator, if ONNX has one of that name.
  bool Includes(std::string_view op_type, std::string_view domain) const;
  // A sentence for each word that is no operator, but nearly one that the list lacks.
  std::vector<std::string> Misspellings() const;

 private:
  std::set<std::pair<std::string, std::string>> entries_;  // Domain and name, in lower case.
  std::vector<std::pair<size_t, std::string>> words_;      // With their lines.
};

}  // namespace onnxsmith
