// Small constants in arithmetic that may have been computed from the old size: a mean's divisor, the width by which
// coordinates are divided, the edge to which boxes are clipped.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "edits/shapes/extent/extent.h"
#include "edits/shapes/extent/terms.h"
#include "graph/constants.h"

namespace onnxsmith::tracing::extent {
namespace {

using Kind = Ties::Kind;
using Curve = Quantity::Curve;
using Quantities = std::vector<Quantity>;

constexpr uint64_t kMostNumbers = 8;
constexpr uint64_t kMostOffsets = 1U << 16;
constexpr size_t kMostReadings = 4;
// Below this, the size of some other layer says nothing of a number.
constexpr double kSmallestDistantSize = 8;

// What people compute from a size. `tied` adds forms that are too common to suspect of any number.
Quantities FormsOf(const Dim& size, bool tied, bool whole) {
  Quantities forms = {{1, size}, {1, size - 1}};
  if (tied) forms.insert(forms.end(), {{1, size + 1}, {2, size}, {1, size * 2 - 1}});
  if (!whole) {
    forms.insert(forms.end(), {{1, 1, size},
                               {1, 1, size - 1},
                               {0.5, size},
                               {0.5, size - 1},
                               {2, 1, size},
                               {2, 1, size - 1},
                               {1, size, 1, Curve::kSqrt},
                               {1, 1, size, Curve::kSqrt},
                               {1, size, 1, Curve::kLog},
                               {1, 1, size, Curve::kLog},
                               {1, size, size - 1},
                               {1, size - 1, size}});
    for (const double turn : {std::numbers::pi, 2 * std::numbers::pi})
      forms.insert(forms.end(), {{turn, 1, size}, {turn, 1, size - 1}});
  }
  forms.push_back({1, FloorDivide(size, 2)});
  return forms;
}

// One constant operand of a node, beside the value that it meets.
class Operand {
 public:
  Operand(Visit& visit, size_t other, Tensor tensor)
      : visit_(visit),
        sizes_(visit.sizes),
        other_(other),
        ties_(visit.ties[other]),
        tensor_(std::move(tensor)),
        numbers_(tensor_.Doubles()),
        tolerance_(ToleranceOf(tensor_.type())) {}

  // What the numbers must become; nothing if they stay.
  std::optional<Quantities> Read(const std::string& topic) {
    if (auto proven = Proven()) return proven;
    if (numbers_.size() > kMostNumbers) return std::nullopt;
    std::vector<Quantities> matches;
    for (size_t i = 0; i < numbers_.size(); ++i) {
      matches.push_back(Matches(numbers_[i], numbers_.size() > 1 ? i : ColumnOfOther()));
      if (matches.back().empty() && !IsPlain(numbers_[i])) return std::nullopt;
    }
    Choice choice{topic, Listed(Kept(), false), "", doubt_, false};
    choice.subject = Text("computes with ", choice.number, ", which may have come from the old size");
    std::vector<Quantities> readings;
    const auto offer = [&](const Quantities& reading, bool keeps) {
      const std::string becomes = Listed(reading, false);
      const auto same = [&becomes](const Reading& earlier) { return earlier.becomes == becomes; };
      if (std::any_of(choice.readings.begin(), choice.readings.end(), same)) return;
      const std::string meaning =
          keeps ? "it has nothing to do with the size" : "it stands for " + Listed(reading, true);
      choice.readings.push_back({becomes, meaning, becomes == choice.number});
      readings.push_back(reading);
    };
    if (doubt_ == Doubt::kWarn) offer(Kept(), true);
    for (size_t variant = 0; variant < kMostReadings; ++variant) {
      Quantities reading = Kept();
      for (size_t i = 0; i < matches.size(); ++i) {
        if (!matches[i].empty()) reading[i] = matches[i][std::min(variant, matches[i].size() - 1)];
      }
      offer(reading, false);
    }
    offer(Kept(), true);
    const size_t option = visit_.trace.Choose(visit_.node, choice);
    if (choice.readings[option].keeps) return std::nullopt;
    NoteScaling(readings[option][0]);
    return readings[option];
  }

 private:
  bool Is(double number, double wanted) const { return std::abs(number - wanted) <= tolerance_ * std::abs(wanted); }
  bool IsAnyOf(double number, std::initializer_list<double> wanted) const {
    return std::any_of(wanted.begin(), wanted.end(), [&](double one) { return Is(std::abs(number), one); });
  }
  bool IsPlain(double number) const { return IsAnyOf(number, {0, 0.5, 1, 2}) || !std::isfinite(number); }
  double OldValue(const Quantity& quantity) const { return quantity.Old(sizes_).number().value_or(NAN); }

  Quantities Kept() const {
    Quantities kept;
    for (const double number : numbers_) kept.push_back({number});
    return kept;
  }

  std::string Listed(const Quantities& quantities, bool in_words) const {
    std::vector<std::string> items;
    for (const Quantity& quantity : quantities)
      items.push_back(in_words ? quantity.Words(sizes_) : quantity.New(sizes_).ToString());
    return items.size() == 1 ? items[0] : Text('[', Join(items, ","), ']');
  }

  // A sum that is divided by the number of its terms, and a flat index that is taken apart or moved by whole images.
  std::optional<Quantities> Proven() {
    const Node& node = visit_.node;
    const Dim count = Product(ties_.factors);
    const bool divides = other_ == 0 && numbers_.size() == 1 && IsOneOf(node, "Div Mod");
    if (ties_.kind == Kind::kSum && numbers_.size() == 1 && sizes_.OldNumber(count) > 1) {
      const Quantity mean = node.Is("Mul") ? Quantity{1, 1, count} : Quantity{1, count};
      if ((node.Is("Mul") || (divides && node.Is("Div"))) && Is(numbers_[0], OldValue(mean))) {
        visit_.result_ties = {Kind::kGathered, ties_.factors};
        return Quantities{mean};
      }
    }
    for (size_t cut = 1; ties_.kind == Kind::kIndex && cut < ties_.factors.size(); ++cut) {
      const auto middle = ties_.factors.begin() + static_cast<int>(cut);
      const Dims inner(middle, ties_.factors.end());
      const auto step = static_cast<double>(sizes_.OldNumber(Product(inner)));
      if (divides && numbers_[0] == step) {
        const Dims left = node.Is("Mod") ? inner : Dims(ties_.factors.begin(), middle);
        visit_.result_ties = {left.size() > 1 ? Kind::kIndex : Kind::kCells, left};
        return sizes_.AnyVaries(inner) ? std::optional(Quantities{{1, Product(inner)}}) : std::nullopt;
      }
      const auto is_multiple = [step](double number) { return std::fmod(number, step) == 0; };
      if (!IsOneOf(node, "Add Sub") || step < 2 || numbers_.size() < 2 || !sizes_.AnyVaries(inner) ||
          !std::all_of(numbers_.begin(), numbers_.end(), is_multiple))
        continue;
      Quantities offsets;
      for (const double number : numbers_) offsets.push_back({number / step, Product(inner)});
      return offsets;
    }
    return std::nullopt;
  }

  void NoteScaling(const Quantity& quantity) {
    if (!ties_.positional() || !IsOneOf(visit_.node, "Mul Div")) return;
    const bool shrinks = visit_.node.Is("Div") || sizes_.Varies(quantity.below);
    visit_.result_ties = {shrinks ? Kind::kFraction : Kind::kCells, ties_.factors};
  }

  // Which column of a list of coordinates the other operand was picked from.
  size_t ColumnOfOther() const {
    const Node* node = visit_.node.input(other_)->producer();
    for (int hops = 0; hops < 8 && node != nullptr && node->input(0) != nullptr; ++hops) {
      if (IsOneOf(*node, "Gather Slice")) {
        const Operands operands(*node);
        const auto first = node->Is("Slice") ? operands.List("starts") : visit_.trace.Of(node->input(1)).fact.contents;
        if (first && !first->empty() && first->back().constant() > 0)
          return static_cast<size_t>(*first->back().constant() % 2);
        if (node->Is("Gather")) return 0;
      } else if (!HasTrait(*node, trait::kPointwise | trait::kReshapes)) {
        break;
      }
      const Value* source = node->input(0);
      if (source->producer() != nullptr && source->producer()->Is("Split")) return source->output_index() % 2;
      node = source->producer();
    }
    return node != nullptr && node == visit_.node.input(other_)->producer()
               ? visit_.node.input(other_)->output_index() % 2
               : 0;
  }

  // The sizes that the other operand's elements depend on.
  Dims TiedSizes(double number) const {
    Dims tied;
    // A forward transform is scaled before it is taken.
    const Node* next = visit_.node.output() != nullptr ? visit_.node.output()->SoleConsumer() : nullptr;
    if (next != nullptr && IsOneOf(*next, "DFT") && next->Int("inverse", 0) == 0) {
      if (const auto axis = Operands(*next).Axis(Other().size())) tied.push_back(Other()[*axis]);
    }
    // A row's number is multiplied by the width, and not by the height.
    const bool flattens = ties_.kind == Kind::kCells && visit_.node.Is("Mul") && ties_.factors.size() == 1 &&
                          Is(number, OldValue({1, ties_.factors[0]}));
    if (flattens) {
      for (const Dim& size : EarlierSizes(visit_, sizes_.Old(ties_.factors[0]))) {
        if (size.Symbols() != ties_.factors[0].Symbols()) tied.push_back(size);
      }
    }
    if (ties_.kind < Kind::kCells) tied.push_back(Product(ties_.factors));
    tied.insert(tied.end(), ties_.factors.begin(), ties_.factors.end());
    return tied;
  }

  Dims Other() const { return visit_.inputs[other_].fact.dims.value_or(Dims()); }

  // Those of the other operand and of the model's inputs, alone and multiplied together.
  Dims OwnSizes() const {
    Dims own;
    Dims varying;
    for (const Dims& factors : visit_.inputs[other_].factors) {
      own.insert(own.end(), factors.begin(), factors.end());
      if (!factors.empty()) varying.push_back(Product(factors));
    }
    own.insert(own.end(), varying.begin(), varying.end());
    own.insert(own.end(), sizes_.all().begin(), sizes_.all().end());
    Dims sides;
    for (const SizeChange& change : sizes_.changes()) {
      for (const InputAxis& place : change.axes) {
        if (place.input == sizes_.changes()[0].axes[0].input)
          sides.push_back(sizes_.Variable(&change - sizes_.changes().data()));
      }
    }
    own.insert(own.end(), {Product(varying), Product(sides)});
    return own;
  }

  void Collect(double number, const Dims& sizes, bool tied, Quantities& found) const {
    for (const Dim& size : sizes) {
      if (!sizes_.Varies(size) || sizes_.OldNumber(size) < 3) continue;
      for (Quantity form : FormsOf(size, tied, !IsFloat(tensor_.type()))) {
        if (!Is(std::abs(number), OldValue(form))) continue;
        form.times = std::copysign(form.times, number);
        if (std::find(found.begin(), found.end(), form) == found.end()) found.push_back(form);
        break;
      }
    }
    // The size itself is likelier than half of another, unless a sum says which size it is about.
    if (tied && !ties_.positional()) return;
    std::stable_partition(found.begin(), found.end(), [](const Quantity& form) {
      return std::abs(form.times) == 1 && form.curve == Curve::kNone && (form.above == 1 || form.below == 1);
    });
  }

  // The scale of an attention or an embedding: a root of a size that stays.
  bool IsScaleOfFixedAxis(double number) const {
    if (!IsOneOf(visit_.node, "Mul Div")) return false;
    Dims fixed = Other();
    fixed.erase(fixed.begin(), fixed.end() - std::min<int>(2, static_cast<int>(fixed.size())));
    const Node* source = visit_.node.input(other_)->producer();
    for (int hops = 0; hops < 8 && source != nullptr && source->input(0) != nullptr; ++hops) {
      if (!IsOneOf(*source, "Add Reshape Transpose Cast")) break;
      const bool second =
          source->Is("Add") && !visit_.trace.IsDownstream(source->input(0)) && source->input(1) != nullptr;
      source = source->input(second ? 1 : 0)->producer();
    }
    const bool after_product =
        source != nullptr && (HasTrait(*source, trait::kProduct | trait::kReduces) || source->Is("Einsum"));
    const Dims summed = after_product ? visit_.trace.Of(source->input(0)).fact.dims.value_or(Dims()) : Dims();
    fixed.insert(fixed.end(), summed.begin(), summed.end());
    const double root = std::abs(number) < 1 ? 1 / std::abs(number) : std::abs(number);
    const double square = std::round(root * root);
    const auto last = Other().empty() ? std::nullopt : Other().back().constant();
    // Queries may be scaled before their heads are split.
    if (after_product && last && square > 1 && Is(root, std::sqrt(square)) && std::fmod(*last, square) == 0)
      return true;
    return std::any_of(fixed.begin(), fixed.end(), [&](const Dim& size) {
      const auto count = static_cast<double>(size.constant().value_or(0));
      const bool is_mean = after_product && HasTrait(*source, trait::kReduces) && Is(root, count);
      return count > 1 && (is_mean || Is(root, std::sqrt(count)) || Is(root, std::pow(count, 0.25)));
    });
  }

  // Detectors multiply positions on a feature map by its stride.
  bool IsStride(double number) const {
    for (const Dim& size : OwnSizes()) {
      for (const Dim& input : sizes_.all()) {
        const bool scales = size != input && size.Symbols() == input.Symbols() && visit_.node.Is("Mul");
        if (scales && number * OldValue({1, size}) == OldValue({1, input})) return true;
      }
    }
    return false;
  }

  Quantities Matches(double number, size_t column) {
    Quantities found;
    if (IsPlain(number)) return found;
    const bool stride = IsStride(number);
    Collect(number, TiedSizes(number), true, found);
    const Dim count = Product(ties_.factors);
    const bool gathered = ties_.kind == Kind::kSum || ties_.kind == Kind::kGathered;
    // A Gram matrix is divided by the channels too.
    const double multiple = (number < 1 ? 1 / number : number) / OldValue({1, count});
    if (gathered && found.empty() && OldValue({1, count}) >= kSmallestDistantSize && multiple > 1 && multiple <= 4096 &&
        Is(multiple, std::round(multiple)) && IsOneOf(visit_.node, "Mul Div") &&
        IsFixedSizeNearby(std::round(multiple))) {
      found.push_back(number < 1 ? Quantity{1 / std::round(multiple), 1, count}
                                 : Quantity{std::round(multiple), count});
    }
    const bool tied = !found.empty();
    // The constants of activations, and of pixels that have 8 bits.
    if (!tied && (IsAnyOf(number, {3, 6, 1.0 / 3, 1.0 / 6, 255, 127.5, 1 / 255.0, 1 / 127.5, std::numbers::sqrt2,
                                   1 / std::numbers::sqrt2}) ||
                  IsScaleOfFixedAxis(number)))
      return {};
    if (!tied) Collect(number, OwnSizes(), false, found);
    const Dims& sides = sizes_.all();
    for (const Quantity& aspect :
         {Quantity{1, sides.back(), sides.front()}, Quantity{1, sides.front(), sides.back()}}) {
      if (found.empty() && Is(number, OldValue(aspect))) found.push_back(aspect);
    }
    if (found.empty() && !stride && number >= kSmallestDistantSize && number == std::round(number) &&
        number <= INT32_MAX) {
      for (const Dim& size : EarlierSizes(visit_, static_cast<int64_t>(number))) found.push_back({1, size});
    }
    const bool commonplace = !tied && IsAnyOf(number, {0.2, 0.1, 0.01});
    if (!found.empty() && !stride && !commonplace) doubt_ = Doubt::kAsk;
    // Lists of coordinates have x before y.
    if (!tied || (ties_.kind >= Kind::kCells && ties_.factors.size() > 1)) {
      const std::vector<std::string> wanted = (column % 2 == 0 ? sizes_.all().back() : sizes_.all().front()).Symbols();
      std::stable_partition(found.begin(), found.end(), [&](const Quantity& form) {
        return (form.above * form.below).Symbols() == wanted && form.curve == found[0].curve &&
               form.times == found[0].times;
      });
    }
    return found;
  }

  bool IsFixedSizeNearby(double count) const {
    const Dims dims = Other();
    return std::any_of(dims.begin(), dims.end(),
                       [count](const Dim& size) { return size == static_cast<int64_t>(count); });
  }

  Visit& visit_;
  const Variables& sizes_;
  size_t other_;
  Ties ties_;
  Tensor tensor_;
  std::vector<double> numbers_;
  double tolerance_;
  Doubt doubt_ = Doubt::kWarn;
};

std::function<Value&(Builder&)> BuilderOf(const Tensor& tensor, const Quantities& quantities) {
  const Shape& shape = tensor.shape();
  Terms terms(Dims(shape.begin(), shape.end()), shape);
  for (size_t i = 0; i < quantities.size(); ++i) terms.Add(i, quantities[i]);
  return [terms, type = tensor.type()](Builder& builder) -> Value& {
    return builder.Folded(builder.Typed(terms.Build(builder, WorkingType(type)), WorkingType(type), type));
  };
}

std::string NoteOf(const Visit& visit, const Tensor& tensor, const Quantities& quantities) {
  const size_t last = quantities.size() - 1;
  return Text("Changed ", last > 0 ? "numbers such as " : "", NumberText(tensor.Doubles(last, 1)[0]), " to ",
              quantities[last].New(visit.sizes).ToString(), " in ", Describe(visit.node), ", as it stands for ",
              quantities[last].Words(visit.sizes), ".");
}

// Before opset 11 the bounds of a Clip were attributes.
void FollowClipAttribute(Visit& visit, const std::string& name) {
  const Attribute* attribute = visit.node.attribute(name);
  if (attribute == nullptr) return;
  const Tensor bound = Tensor::Scalar(kFloat32, attribute->proto.f());
  const auto quantities = Operand(visit, 0, bound).Read(name);
  if (!quantities) return;
  visit.patch.edits.push_back(
      {NoteOf(visit, bound, *quantities), [name, quantity = quantities->front()](Builder& builder) {
         const std::optional<double> number = quantity.New(builder.sizes()).number();
         if (!number) builder.RefuseOldOpset(Text("its ", name, " as an input"));
         builder.node().SetAttribute(FloatAttribute(name, static_cast<float>(*number)));
       }});
}

}  // namespace

void FollowNumbers(Visit& visit) {
  const Node& node = visit.node;
  std::optional<size_t> other;
  for (size_t i = node.inputs().size(); i-- > 0;) {
    const bool follows = visit.trace.IsDownstream(node.input(i)) || visit.inputs[i].FirstVaryingAxis();
    if (follows && (!other || visit.inputs[i].fact.type != kBool)) other = i;
  }
  if (!other) return;
  if (node.Is("Clip")) {
    for (const char* name : {"min", "max"}) FollowClipAttribute(visit, name);
  }
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Traced& input = visit.inputs[i];
    const auto shape = input.fact.dims ? ConstantsOf(*input.fact.dims) : std::nullopt;
    const uint64_t most = visit.ties[*other].kind == Kind::kIndex ? kMostOffsets : kMostNumbers;
    if (!shape || ElementCount(*shape) == 0 || ElementCount(*shape) > most || visit.trace.IsAffected(node.input(i)))
      continue;
    const std::optional<Tensor> tensor = visit.trace.OriginalConstant(node.input(i));
    if (!tensor || !(IsFloat(tensor->type()) || IsInteger(tensor->type()))) continue;
    const auto quantities = Operand(visit, *other, *tensor).Read(Text("input-", i));
    if (!quantities) continue;
    visit.ReplaceInput(
        i, NoteOf(visit, *tensor, *quantities),
        [build = BuilderOf(*tensor, *quantities)](Builder& builder, Value&) -> Value& { return build(builder); });
  }
}

}  // namespace onnxsmith::tracing::extent
