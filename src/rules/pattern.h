// The two graphs of a rule, in the form that the matcher and the writer walk.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "operators/traits.h"
#include "support/error.h"

namespace onnxsmith::rules {

inline constexpr size_t kNone = SIZE_MAX;

// A value of the model, a constant that no value holds, or neither for what is absent.
struct Binding {
  Value* value = nullptr;
  std::optional<Tensor> tensor;
  // The kind of attribute that `tensor` came from. A FLOAT takes the type of the operand beside it.
  onnx::AttributeProto::AttributeType form = onnx::AttributeProto::TENSOR;

  bool absent() const { return value == nullptr && !tensor; }
  bool adapts() const { return tensor && form == onnx::AttributeProto::FLOAT; }
  // Nothing unless it is constant and can be read. A default that the user may override is no constant.
  std::optional<Tensor> Constant() const;
};

// Absent for a graph, a type or a sparse tensor.
Binding BindingOf(const Attribute& attribute);

// A name in a rule. The ports and the @names belong to both graphs.
struct Term {
  std::string name;
  Binding literal;        // Absent unless the rule spells it out.
  bool variable = false;  // An @name.
  bool optional = false;
  bool shared = false;
  onnx::TypeProto declared;  // What an input must be.
};

// An input has an index and an attribute a name. An operand that may be either has both.
struct Slot {
  size_t index;
  std::string name;
  size_t term;
};

// How a node's inputs enter a product or a sum.
struct Arithmetic {
  bool is_sum;
  size_t first_inverse;  // The inputs from here on divide, or are subtracted.
};
std::optional<Arithmetic> ArithmeticOf(std::string_view op_type);

// How many factors a power with this exponent is; 0 if it is no such product.
size_t FactorsOfPower(std::optional<double> exponent);

// A product or a sum, without its grouping.
struct Group {
  struct Part {
    size_t term;
    bool inverse;
  };

  bool is_sum;
  std::vector<Part> parts;
  double number;  // Its scalar constants together.
  size_t number_count = 0;
  size_t node_count = 0;
};

double Combined(bool is_sum, double total, double number, bool inverse);

struct PatternNode {
  std::string op_type;
  std::string domain;
  const Operator* row;
  std::vector<Slot> slots;
  std::vector<size_t> outputs;  // Terms, or kNone.
  std::optional<Group> group;
  bool leads_to_root = false;
};

struct Pattern {
  std::vector<PatternNode> nodes;
  std::vector<size_t> outputs;
  std::vector<size_t> producers;  // For each term, a node or kNone.

  const PatternNode* ProducerOf(size_t term) const {
    return term < producers.size() && producers[term] != kNone ? &nodes[producers[term]] : nullptr;
  }
};

struct Sides {
  std::vector<Term> terms;  // The inputs come first.
  size_t input_count = 0;
  Pattern find;
  Pattern put;
  // A user's rule may name operators that are opaque to ours.
  bool matches_opaque = false;

  // An @name, or else the first of that name; kNone if there is none.
  size_t TermNamed(std::string_view name) const;
};

// Its details are the word of the graph's text that it is about.
class PatternError : public Error {
 public:
  struct Place {
    bool in_find;
    bool redefined = false;
  };

  PatternError(Place place, const std::string& word, std::string_view complaint, Code code = Code::kBadArgument)
      : Error(code, Text("The graph to ", place.in_find ? "find " : "put ", complaint, "."), word), place_(place) {}
  Place place() const { return place_; }

 private:
  Place place_;
};

// Inputs and outputs pair by position. Throws PatternError for graphs that cannot be a rule.
Sides ReadSides(const onnx::GraphProto& find, const onnx::GraphProto& put);

}  // namespace onnxsmith::rules
