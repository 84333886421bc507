// A Dim is a polynomial with integer coefficients. Its variables are atoms: symbols, unknowns, and the few operations
// that a polynomial cannot express. Keeping one canonical form is what makes equal sizes compare equal.
#include "tensor/dim.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/text.h"

namespace onnxsmith {
namespace {

enum class AtomKind : char { kSymbol = 'a', kPositive, kUnknown, kNumber, kFloor, kMin, kBroadcast };

struct Atom {
  AtomKind kind;
  std::string key;  // Equal for equal atoms, and their order.
  std::string name;
  Dim left;
  Dim right;
  bool expressible = true;
  bool non_negative = true;
};
using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient;
  std::vector<AtomPtr> atoms;  // Sorted; none in the constant term.
};
using TermList = std::vector<Term>;

// Past these an expression becomes an unknown, so that no model makes the algebra slow.
constexpr size_t kMostTerms = 32;
constexpr size_t kHighestDegree = 12;
constexpr size_t kLongestKey = 600;
constexpr int kProofDepth = 4;

bool AtomPrecedes(const AtomPtr& left, const AtomPtr& right) { return left->key < right->key; }

// Higher degrees first. Multiplying keeps this order, which long division relies on.
int CompareMonomials(const Term& left, const Term& right) {
  if (left.atoms.size() != right.atoms.size()) return left.atoms.size() > right.atoms.size() ? -1 : 1;
  for (size_t i = 0; i < left.atoms.size(); ++i) {
    if (left.atoms[i] == right.atoms[i]) continue;
    if (const int order = left.atoms[i]->key.compare(right.atoms[i]->key)) return order;
  }
  return 0;
}

// `divisor` is positive.
int64_t FlooredQuotient(int64_t number, int64_t divisor) { return number / divisor - (number % divisor < 0 ? 1 : 0); }

const Atom* SoleAtomOf(const Term& term) { return term.atoms.size() == 1 ? term.atoms[0].get() : nullptr; }

}  // namespace

struct Dim::Expression {
  TermList terms;  // Sorted, and without the constant term.
  // With a constant term of this or more, the sum is known not to be negative.
  int64_t least_constant = INT64_MAX;
};

struct DimAlgebra {
  static const TermList& VariableTerms(const Dim& dim) {
    static const TermList kNone;
    return dim.expression_ ? dim.expression_->terms : kNone;
  }

  static TermList AllTerms(const Dim& dim) {
    TermList terms = VariableTerms(dim);
    if (dim.constant_ != 0) terms.push_back({dim.constant_, {}});
    return terms;
  }

  static Dim FromTerms(TermList terms) {
    TermList merged;
    Dim sum;
    for (Term& term : terms) {
      if (term.atoms.size() > kHighestDegree) return Dim::UnknownNumber();
      int64_t* total = &sum.constant_;
      const int64_t coefficient = std::exchange(term.coefficient, 0);
      if (!term.atoms.empty()) {
        auto place = std::lower_bound(merged.begin(), merged.end(), term,
                                      [](const Term& a, const Term& b) { return CompareMonomials(a, b) < 0; });
        if (place == merged.end() || CompareMonomials(*place, term) != 0) place = merged.insert(place, std::move(term));
        total = &place->coefficient;
      }
      if (__builtin_add_overflow(*total, coefficient, total) || *total == INT64_MIN) return Dim::UnknownNumber();
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    if (merged.size() > kMostTerms) return Dim::UnknownNumber();
    if (!merged.empty()) sum.expression_ = std::make_shared<const Dim::Expression>(Dim::Expression{std::move(merged)});
    return sum;
  }

  static Dim FromAtom(Atom atom) { return FromTerms({{1, {std::make_shared<const Atom>(std::move(atom))}}}); }

  static Dim Leaf(AtomKind kind, std::string_view name) {
    return FromAtom({.kind = kind,
                     .key = Text(static_cast<char>(kind), name, '\0'),
                     .name = std::string(name),
                     .expressible = kind <= AtomKind::kPositive,
                     .non_negative = kind != AtomKind::kNumber});
  }

  static Dim Fresh(AtomKind kind) {
    static uint64_t count = 0;
    const std::string digits = std::to_string(++count);
    // Padded, so that the order of two unknowns does not depend on how many came before.
    return Leaf(kind, std::string(20 - digits.size(), '0') + digits);
  }

  static std::string KeyOf(const Dim& dim) {
    std::string key = std::to_string(dim.constant_);
    for (const Term& term : VariableTerms(dim)) {
      key += Text('+', term.coefficient);
      for (const AtomPtr& atom : term.atoms) key += atom->key;
    }
    return key;
  }

  static Dim Compound(AtomKind kind, Dim left, Dim right) {
    if (kind != AtomKind::kFloor && KeyOf(right) < KeyOf(left)) std::swap(left, right);
    Atom atom{.kind = kind, .key = Text(static_cast<char>(kind), '(', KeyOf(left), ',', KeyOf(right), ')')};
    atom.expressible = kind != AtomKind::kBroadcast && left.is_expressible() && right.is_expressible();
    atom.non_negative = kind == AtomKind::kBroadcast || (left.LooksLikeSize() && right.LooksLikeSize());
    if (atom.key.size() > kLongestKey) return atom.non_negative ? Dim::Unknown() : Dim::UnknownNumber();
    atom.left = std::move(left);
    atom.right = std::move(right);
    return FromAtom(std::move(atom));
  }

  static const Atom* AsAtom(const Dim& dim) {
    const TermList& terms = VariableTerms(dim);
    return dim.constant_ == 0 && terms.size() == 1 && terms[0].coefficient == 1 ? SoleAtomOf(terms[0]) : nullptr;
  }

  static bool IsPlainlyNonNegative(const Dim& dim) {
    int64_t lowest = dim.constant_;
    for (const Term& term : VariableTerms(dim)) {
      bool positive = true;
      for (const AtomPtr& atom : term.atoms) {
        if (!atom->non_negative) return false;
        positive = positive && atom->kind == AtomKind::kPositive;
      }
      if (term.coefficient < 0) return false;
      if (positive && lowest < 0) lowest += term.coefficient;
    }
    return lowest >= 0;
  }

  // Replaces one minimum or quotient at a time by a bound on it.
  static bool ProveNonNegative(const Dim& dim, int depth) {
    if (IsPlainlyNonNegative(dim)) return true;
    if (depth == 0) return false;
    for (const Term& term : VariableTerms(dim)) {
      const Atom* atom = SoleAtomOf(term);
      if (atom == nullptr || (atom->kind != AtomKind::kMin && atom->kind != AtomKind::kFloor)) continue;
      const Dim rest = dim - FromTerms({term});
      const int64_t weight = term.coefficient;
      if (atom->kind == AtomKind::kMin) {
        const bool by_left = ProveNonNegative(rest + atom->left * weight, depth - 1);
        if (by_left == (weight < 0)) return by_left;
        return ProveNonNegative(rest + atom->right * weight, depth - 1);
      }
      if (atom->right.constant().value_or(0) <= 0) continue;
      const Dim bound = weight < 0 ? atom->left : atom->left - atom->right + 1;
      return ProveNonNegative(rest * atom->right + bound * weight + atom->right - 1, depth - 1);
    }
    return false;
  }

  static Dim DivideByConstant(const Dim& dim, int64_t divisor) {
    TermList whole = {{FlooredQuotient(dim.constant_, divisor), {}}};
    TermList rest;
    int64_t common = divisor;
    for (const Term& term : VariableTerms(dim)) {
      if (term.coefficient % divisor == 0) {
        whole.push_back({term.coefficient / divisor, term.atoms});
      } else {
        rest.push_back(term);
        common = std::gcd(common, term.coefficient);
      }
    }
    if (rest.empty()) return FromTerms(whole);
    for (Term& term : rest) term.coefficient /= common;
    const int64_t remainder = dim.constant_ % divisor;
    const Dim numerator = FromTerms(rest) + (remainder < 0 ? remainder + divisor : remainder) / common;
    divisor /= common;
    for (const Term& term : rest) {
      // floor((floor(x/a) + r) / k) = floor((x + a*r) / (a*k)), so a chain of strides stays one quotient.
      const Atom* inner = SoleAtomOf(term);
      if (inner == nullptr || term.coefficient != 1 || inner->kind != AtomKind::kFloor) continue;
      if (inner->right.constant().value_or(0) <= 0) continue;
      const Dim others = numerator - FromTerms({term});
      return FromTerms(whole) + FloorDivide(inner->left + others * inner->right, inner->right * divisor);
    }
    return FromTerms(whole) + Compound(AtomKind::kFloor, numerator, divisor);
  }

  static std::optional<Term> DivideTerm(Term term, const Term& divisor) {
    if (term.coefficient == INT64_MIN || term.coefficient % divisor.coefficient != 0) return std::nullopt;
    term.coefficient /= divisor.coefficient;
    for (const AtomPtr& atom : divisor.atoms) {
      const auto found = std::lower_bound(term.atoms.begin(), term.atoms.end(), atom, AtomPrecedes);
      if (found == term.atoms.end() || (*found)->key != atom->key) return std::nullopt;
      term.atoms.erase(found);
    }
    return term;
  }

  static std::string OperandText(const Dim& dim) {
    const std::string text = dim.ToString();
    return text.find_first_of("+-*/ ") == std::string::npos ? text : Text('(', text, ')');
  }

  static std::string AtomText(const AtomPtr& atom) {
    if (atom->kind == AtomKind::kFloor)
      return Text("floor(", OperandText(atom->left), '/', OperandText(atom->right), ')');
    if (atom->kind == AtomKind::kMin) return Text("min(", atom->left.ToString(), ',', atom->right.ToString(), ')');
    return OperandText(FromTerms({{1, {atom}}}));
  }

  static bool Absorbs(const Dim& whole, const Dim& part) {
    if (whole == part) return true;
    const Atom* small = AsAtom(part);
    // min(a, 512) broadcasts with a only where it is a.
    if (small != nullptr && small->kind == AtomKind::kMin && small->left.constant() && small->right == whole)
      return true;
    if (small != nullptr && small->kind == AtomKind::kMin && small->right.constant() && small->left == whole)
      return true;
    const Atom* large = AsAtom(whole);
    return large != nullptr && large->kind == AtomKind::kBroadcast &&
           (Absorbs(large->left, part) || Absorbs(large->right, part));
  }
};

Dim::Dim(int64_t size) : constant_(size) {}
Dim Dim::Symbol(std::string_view name) { return DimAlgebra::Leaf(AtomKind::kSymbol, name); }
Dim Dim::PositiveSymbol(std::string_view name) { return DimAlgebra::Leaf(AtomKind::kPositive, name); }
Dim Dim::Unknown() { return DimAlgebra::Fresh(AtomKind::kUnknown); }
Dim Dim::UnknownNumber() { return DimAlgebra::Fresh(AtomKind::kNumber); }

std::optional<int64_t> Dim::constant() const { return expression_ ? std::nullopt : std::optional(constant_); }

bool Dim::is_expressible() const {
  for (const Term& term : DimAlgebra::VariableTerms(*this)) {
    for (const AtomPtr& atom : term.atoms) {
      if (!atom->expressible) return false;
    }
  }
  return true;
}

std::string Dim::ToString() const {
  if (!expression_) return std::to_string(constant_);
  if (!is_expressible()) return "?";
  if (const auto name = symbol()) return *name;
  std::string text;
  for (const Term& term : DimAlgebra::AllTerms(*this)) {
    std::vector<std::string> factors;
    const int64_t magnitude = std::abs(term.coefficient);
    if (magnitude != 1 || term.atoms.empty()) factors.push_back(std::to_string(magnitude));
    for (const AtomPtr& atom : term.atoms) factors.push_back(DimAlgebra::AtomText(atom));
    if (term.coefficient < 0 || !text.empty()) text += term.coefficient < 0 ? '-' : '+';
    text += Join(factors, "*");
  }
  return text;
}

std::optional<std::string> Dim::symbol() const {
  const Atom* atom = DimAlgebra::AsAtom(*this);
  return atom != nullptr && atom->kind <= AtomKind::kPositive ? std::optional(atom->name) : std::nullopt;
}

std::vector<std::string> Dim::Symbols() const {
  std::vector<std::string> names;
  const auto add = [&names](const std::string& name) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  };
  for (const Term& term : DimAlgebra::VariableTerms(*this)) {
    for (const AtomPtr& atom : term.atoms) {
      if (atom->kind <= AtomKind::kPositive) add(atom->name);
      for (const std::string& name : atom->left.Symbols()) add(name);
      for (const std::string& name : atom->right.Symbols()) add(name);
    }
  }
  return names;
}

bool Dim::IsNonNegative() const { return DimAlgebra::ProveNonNegative(*this, kProofDepth); }

bool Dim::HasFormOfSize() const { return LooksLikeSize() || (expression_ && (*this - constant_).IsNonNegative()); }

bool Dim::LooksLikeSize() const { return (expression_ && constant_ >= expression_->least_constant) || IsNonNegative(); }

Dim Dim::AtLeast(int64_t least) const {
  if (!expression_ || constant_ - least >= expression_->least_constant) return *this;
  if (DimAlgebra::IsPlainlyNonNegative(*this - least)) return *this;
  Dim bounded = *this;
  bounded.expression_ = std::make_shared<const Expression>(Expression{expression_->terms, constant_ - least});
  return bounded;
}

Dim Dim::Substitute(const std::function<std::optional<Dim>(const std::string&)>& replacement) const {
  Dim sum = constant_;
  for (const Term& term : DimAlgebra::VariableTerms(*this)) {
    Dim product = term.coefficient;
    for (const AtomPtr& atom : term.atoms) {
      std::optional<Dim> factor;
      if (atom->kind <= AtomKind::kPositive) factor = replacement(atom->name);
      if (atom->kind >= AtomKind::kFloor) {
        const auto combine = atom->kind == AtomKind::kFloor ? FloorDivide
                             : atom->kind == AtomKind::kMin ? Min
                                                            : Broadcast;
        factor = combine(atom->left.Substitute(replacement), atom->right.Substitute(replacement));
      }
      product = product * (factor ? *factor : DimAlgebra::FromTerms({{1, {atom}}}));
    }
    sum = sum + product;
  }
  return sum;
}

std::vector<Dims> Dim::Terms() const {
  std::vector<Dims> terms;
  for (const Term& term : DimAlgebra::AllTerms(*this)) {
    Dims& factors = terms.emplace_back();
    for (const AtomPtr& atom : term.atoms) factors.push_back(DimAlgebra::FromTerms({{1, {atom}}}));
    if (term.coefficient != 1 || factors.empty()) factors.emplace_back(term.coefficient);
  }
  return terms;
}

Dim::Factor Dim::AsFactor() const {
  const Atom* atom = DimAlgebra::AsAtom(*this);
  if (atom == nullptr || atom->kind < AtomKind::kFloor) return {ToString(), {}};
  return {atom->kind == AtomKind::kFloor ? "floor" : "min", {atom->left, atom->right}};
}

size_t Dim::Hash() const {
  return expression_ ? std::hash<std::string>()(DimAlgebra::KeyOf(*this)) : std::hash<int64_t>()(constant_);
}

bool Dim::operator==(const Dim& other) const {
  if (constant_ != other.constant_) return false;
  if (expression_ == other.expression_) return true;
  const TermList& mine = DimAlgebra::VariableTerms(*this);
  const TermList& theirs = DimAlgebra::VariableTerms(other);
  return std::equal(mine.begin(), mine.end(), theirs.begin(), theirs.end(), [](const Term& a, const Term& b) {
    return a.coefficient == b.coefficient && CompareMonomials(a, b) == 0;
  });
}

Dim operator+(const Dim& left, const Dim& right) {
  if (!left.expression_ || !right.expression_) {
    Dim sum = left.expression_ ? left : right;
    const bool overflow = __builtin_add_overflow(left.constant_, right.constant_, &sum.constant_);
    return overflow || (sum.expression_ && sum.constant_ == INT64_MIN) ? Dim::UnknownNumber() : sum;
  }
  TermList terms = DimAlgebra::AllTerms(left);
  for (Term& term : DimAlgebra::AllTerms(right)) terms.push_back(std::move(term));
  return DimAlgebra::FromTerms(std::move(terms));
}

Dim operator-(const Dim& left, const Dim& right) { return left + right * -1; }

Dim operator*(const Dim& left, const Dim& right) {
  if (left == 1) return right;
  if (right == 1) return left;
  if (!left.expression_ && !right.expression_) {
    int64_t product = 0;
    return __builtin_mul_overflow(left.constant_, right.constant_, &product) ? Dim::UnknownNumber() : Dim(product);
  }
  TermList terms;
  const TermList right_terms = DimAlgebra::AllTerms(right);
  for (const Term& a : DimAlgebra::AllTerms(left)) {
    for (const Term& b : right_terms) {
      Term& product = terms.emplace_back();
      if (__builtin_mul_overflow(a.coefficient, b.coefficient, &product.coefficient)) return Dim::UnknownNumber();
      std::merge(a.atoms.begin(), a.atoms.end(), b.atoms.begin(), b.atoms.end(), std::back_inserter(product.atoms),
                 AtomPrecedes);
    }
  }
  return DimAlgebra::FromTerms(std::move(terms));
}

std::optional<Dim> DivideExactly(const Dim& left, const Dim& right) {
  if (right == 0) return std::nullopt;
  if (right == 1) return left;
  const Term leading = DimAlgebra::AllTerms(right).front();
  Dim quotient;
  Dim rest = left;
  for (size_t step = 0; rest != 0; ++step) {
    const auto term = DimAlgebra::DivideTerm(DimAlgebra::AllTerms(rest).front(), leading);
    if (!term || step > kMostTerms) return std::nullopt;
    const Dim part = DimAlgebra::FromTerms({*term});
    quotient = quotient + part;
    rest = rest - part * right;
  }
  return quotient;
}

Dim FloorDivide(const Dim& left, const Dim& right) {
  if (const auto divisor = right.constant()) {
    return *divisor > 0 ? DimAlgebra::DivideByConstant(left, *divisor) : Dim::UnknownNumber();
  }
  if (auto quotient = DivideExactly(left, right)) return *quotient;
  return DimAlgebra::Compound(AtomKind::kFloor, left, right);
}

Dim Min(const Dim& left, const Dim& right) {
  if (!left.expression_ && !right.expression_) return std::min(left.constant_, right.constant_);
  if ((right - left).IsNonNegative()) return left;
  if ((left - right).IsNonNegative()) return right;
  return DimAlgebra::Compound(AtomKind::kMin, left, right);
}

Dim Broadcast(const Dim& left, const Dim& right) {
  if (left == 1) return right;
  if (right == 1 || left.constant()) return left;
  if (right.constant()) return right;
  if (DimAlgebra::Absorbs(left, right)) return left;
  if (DimAlgebra::Absorbs(right, left)) return right;
  return DimAlgebra::Compound(AtomKind::kBroadcast, left, right);
}

Dim Max(const Dim& left, const Dim& right) {
  const Dim smaller = Min(left, right);
  if (smaller == left) return right;
  return smaller == right ? left : left + right - smaller;
}

Dim CeilDivide(const Dim& left, const Dim& right) { return FloorDivide(left + right - 1, right); }

Dim Product(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product = product * dim;
  return product;
}

std::optional<size_t> AxisWithin(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) return std::nullopt;
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::optional<Dim> DimAt(const std::optional<Dims>& dims, int64_t axis) {
  if (!dims) return std::nullopt;
  const std::optional<size_t> index = AxisWithin(axis, dims->size());
  return index ? std::optional((*dims)[*index]) : std::nullopt;
}

std::optional<std::vector<int64_t>> ConstantsOf(std::span<const Dim> dims) {
  std::vector<int64_t> numbers;
  numbers.reserve(dims.size());
  for (const Dim& dim : dims) {
    const auto number = dim.constant();
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::string DimsText(std::span<const Dim> dims) {
  std::vector<std::string> items;
  for (const Dim& dim : dims) items.push_back(Printable(dim.ToString()));
  return Text('[', Join(items, ","), ']');
}

}  // namespace onnxsmith
