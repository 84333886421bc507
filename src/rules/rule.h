// A rewrite as data: a graph to find, a graph to put in its place, and conditions. Both graphs are nodes in ONNX text:
//
//   {.name = "negatedWhere", .ports = "(a, b, c) => (y)", .find = "n = Not(c)  y = Where(n, a, b)",
//    .put = "y = Where(c, b, a)"}
//
// - "0.5", in quotes, is a constant of the type of the operand beside it. A number that float16 holds must be met
//   exactly, and any other within the rounding of the model's type. Constant nodes give other constants.
// - @name stands for any attribute, and "@name" for any constant input. Either form may be put where the other was
//   found. An attribute that a node leaves out has its default, in the rule as in the model.
// - An operand such as `axes` may be written as an attribute or as an input. It is found and put in the form that the
//   model's opset has.
// - Commutative operands match in either order. In a graph of several nodes, products and sums of floats match in any
//   order and grouping of Mul, Div, Reciprocal and Pow, or of Add, Sub, Neg and Sum.
// - An Identity, or a Cast to the same type, is not put, and a CastLike is put as a Cast where the type is known.
// - An opaque node, or one that takes an attribute from its function's caller, matches nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/shapes.h"
#include "rules/pattern.h"

namespace onnxsmith::rules {

class Match;

struct Rule {
  std::string_view name;
  // Outputs after the first may be absent in the model, and are then not computed.
  std::string_view ports = "(x) => (y)";
  std::string_view find;
  std::string_view put;
  // What the first input may be; empty for any type, even an unknown one.
  std::vector<ElementType> types;
  // A rule also waits for the opset that has every operator and attribute that it puts.
  int64_t since = 7;
  // Inputs that may be absent. In `put`, an Add, Sub, Mul, Min or Max then passes on its other operand, and any other
  // node that needs the input is left out with it.
  std::string_view optional;
  // Inner values that other nodes may read too, and that then stay.
  std::string_view shared;
  // A further condition. It may also compute the @names that `put` needs, and must not change the model.
  bool (*when)(Match& match) = nullptr;
  // For an approximation: the most that its result is off by.
  double error = 0;
  // What the test of all rules tries, each as "<axis = 1> (float[2,3] x)", where float stands for each type in turn.
  // Attributes and initializers give the @names of `find`. An input that is left out is absent if it may be, and else
  // float[2,3,4]. An example that ends in "=> (y)" has only those outputs.
  std::vector<std::string_view> examples = {"()"};
  // Read from the texts when first needed. A rule from files sets them itself.
  mutable std::shared_ptr<const Sides> sides;
};

const Sides& SidesOf(const Rule& rule);

// Rules whose `find` is one operator, and whose `put` spells it out.
const std::vector<Rule>& Definitions();
const Rule& Definition(std::string_view name);

// A place where a rule applies, and what its names stand for there. They are given without the @.
class Match {
 public:
  Match(const Rule& rule, Node& root, Shapes& shapes);

  const Rule& rule() const { return *rule_; }
  // The node that makes the first output.
  Node& root() const { return *root_; }
  const std::vector<Node*>& nodes() const { return nodes_; }
  // The values that the outputs stand for, but for those that are absent.
  std::vector<Value*> Results() const;
  Shapes& shapes() const { return *shapes_; }

  // These give nothing for what is absent or unknown.
  Value* ValueOf(std::string_view name) const;
  ElementType TypeOf(std::string_view name) const;
  std::optional<Dims> DimsOf(std::string_view name) const;
  std::optional<Tensor> ConstantOf(std::string_view name) const;
  std::optional<std::vector<int64_t>> Ints(std::string_view name) const;
  std::optional<int64_t> Int(std::string_view name) const;
  std::optional<double> Number(std::string_view name) const;

  // The name is that of the attribute. As an input, a float takes the type of the operand beside it, integers are
  // int64, and a tensor keeps its own type.
  void Set(const Attribute& attribute);
  void Set(std::string_view name, Value& value);
  // Gives `condition`. If it is false, `otherwise` is why the match failed, as in "has an input of unknown rank".
  bool Require(bool condition, std::string_view otherwise);

 private:
  friend class Matcher;
  friend class Writer;

  const Rule* rule_;
  Node* root_;
  Shapes* shapes_;
  std::vector<Node*> nodes_;
  std::vector<Binding> bindings_;  // One for each of Sides::terms.
  Node* position_;                 // New nodes go before it.
  std::string objection_;
};

// Why the attempt that came furthest failed: the reason continues a sentence that begins with the node.
struct Mismatch {
  const Node* node = nullptr;
  std::string reason;
  size_t nodes_matched = 0;
};

// Whether a node of this type can be the root of a match.
bool CanEndIn(const Rule& rule, std::string_view op_type);

// The graph must be sorted.
std::optional<Match> Find(const Rule& rule, Node& root, Shapes& shapes, Mismatch* why = nullptr);

// Puts the rule's other graph in place of the match, in the opset of the root's graph, and removes what is then unread.
// Outputs keep their names, and the node that makes the first takes the root's name and metadata. Gives the new nodes
// in running order, without the Constant nodes that hold new constants in a function.
std::vector<Node*> Replace(const Match& match);

}  // namespace onnxsmith::rules
