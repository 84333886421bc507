#include "tensorflow/formula.h"

#include <cstdlib>
#include <map>
#include <string>

#include "support/error.h"

namespace onnxsmith::tensorflow {
namespace {

class FormulaReader {
 public:
  FormulaReader(Builder& b, std::string_view text, const Values& operands)
      : b_(&b), rest_(text), operands_(&operands) {}

  Value* ReadTerm() {
    const std::string_view start = rest_;
    const std::string_view word = rest_.substr(0, rest_.find_first_of("(,)"));
    rest_.remove_prefix(word.size());
    if (!rest_.starts_with('(')) return Leaf(word);
    Values inputs;
    while (!rest_.starts_with(')')) {
      rest_.remove_prefix(1);
      inputs.push_back(ReadTerm());
    }
    rest_.remove_prefix(1);
    Value*& made = terms_[start.substr(0, start.size() - rest_.size())];
    if (made != nullptr) return made;
    made = (word == "Fmod" ? b_->Op("Mod", inputs, {{"fmod", 1}}, 1) : b_->Op(word, inputs, {}, 1))[0];
    return made;
  }

 private:
  Value* Leaf(std::string_view word) {
    const size_t variable = std::string_view("xyzw").find(word);
    const size_t index = variable == std::string_view::npos ? 0 : variable;
    if (index >= operands_->size()) Refuse(Code::kBadModel, "It has too few inputs.");
    Value* operand = (*operands_)[index];
    return index == variable ? operand : b_->ScalarLike(operand, std::strtod(std::string(word).c_str(), nullptr));
  }

  Builder* b_;
  std::string_view rest_;
  const Values* operands_;
  std::map<std::string_view, Value*> terms_;
};

}  // namespace

Operand Formula(Builder& b, std::string_view text, const std::vector<Operand>& operands) {
  Values stored;
  const Order order = Align(b, operands, stored);
  return {FormulaReader(b, text, stored).ReadTerm(), order};
}

}  // namespace onnxsmith::tensorflow
