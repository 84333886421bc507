// Before: y = alpha * A' * B' + beta * C.
// After: y = Flatten(Conv(a, w, bias)). Where A is a flattened feature map [M, C, R, S], the Conv reads that map with
// an R x S kernel; otherwise it is 1x1. A C that differs from row to row is added afterwards. Left alone: types that
// Conv does not take, and attributes that differ between the calls of a function.
#include "edits/common/parameters.h"
#include "edits/common/wiring.h"
#include "edits/rewrites/rewrite.h"
#include "operators/traits.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// The image that the Conv reads.
struct GemmImage {
  Shape kernel;                // Channels, rows, columns.
  Value* map = nullptr;        // Null if it has to be made from A.
  bool channels_last = false;  // A holds it as rows, columns, channels.
};

Tensor ScaledBy(const Tensor& tensor, double factor) {
  if (factor == 1) return tensor;
  return MapElements(tensor, tensor.type(), [factor](uint64_t, std::span<double> numbers) {
    for (double& number : numbers) number *= factor;
  });
}

float NumberIn(const onnx::AttributeProto& proto) { return proto.has_i() ? static_cast<float>(proto.i()) : proto.f(); }

// An attribute's number. If it refers to one of the function's, every call must give the same.
std::optional<float> SettingOf(const Node& gemm, std::string_view name, float fallback) {
  const Attribute* attribute = gemm.attribute(name);
  if (attribute == nullptr) return fallback;
  if (!attribute->is_reference()) return NumberIn(attribute->proto);
  const Graph& function = gemm.graph().Root();
  if (!function.is_function()) return std::nullopt;
  const std::string& target = attribute->proto.ref_attr_name();
  for (const onnx::AttributeProto& with_default : function.function_header().attribute_proto()) {
    if (with_default.name() == target) fallback = NumberIn(with_default);
  }
  std::optional<float> agreed;
  for (const Node* call : CallsOf(function)) {
    const Attribute* given = call->attribute(target);
    const float number = given != nullptr ? NumberIn(given->proto) : fallback;
    if ((given != nullptr && given->is_reference()) || agreed.value_or(number) != number) return std::nullopt;
    agreed = number;
  }
  return agreed;
}

// The feature map of which A is the flattened form. Sizes that are not constant are 0.
std::optional<GemmImage> FlattenedMap(const Node& gemm, ShapesInCalls& shapes) {
  const Node* flatten = gemm.input(0)->producer();
  if (flatten == nullptr || flatten->input(0) == nullptr) return std::nullopt;
  if (!HasTrait(*flatten, trait::kReshapes)) return std::nullopt;
  GemmImage image{{}, flatten->input(0), false};
  const Node* transpose = image.map->producer();
  if (transpose != nullptr && OperatorName(*transpose) == "Transpose" && transpose->input(0) != nullptr &&
      transpose->Ints("perm") == Shape{0, 2, 3, 1}) {
    image = {{}, transpose->input(0), true};
  }
  const std::optional<Dims> dims = shapes.DimsOf(*image.map);
  if (!dims || dims->size() != 4) return std::nullopt;
  for (size_t axis = 1; axis < 4; ++axis) image.kernel.push_back((*dims)[axis].constant().value_or(0));
  return image;
}

class GemmRewrite {
 public:
  GemmRewrite(Call& call, Node& gemm, ShapesInCalls& shapes, DerivedWeights& weights)
      : call_(call), gemm_(gemm), shapes_(shapes), weights_(weights), builder_(gemm) {}

  Hindrance Run() {
    if (Hindrance obstacle = ReadSettings()) return obstacle;
    if (gemm_.graph().Opset() >= 29 && shapes_.DimsOf(*gemm_.input(0)).value_or(Dims()).size() != 2)
      return "its first input is not known to be a matrix";
    type_ = shapes_.ElementTypeOf(*gemm_.input(1));
    if (type_ == kUndefined) type_ = shapes_.ElementTypeOf(*gemm_.input(0));
    if (Hindrance obstacle = ConvTypeObstacle(call_, gemm_.graph(), type_)) return obstacle;
    const std::optional<Tensor> matrix = WeightOf(gemm_.input(1));
    const Shape shape = matrix ? matrix->shape() : shapes_.StaticShapeOf(*gemm_.input(1)).value_or(Shape());
    if (shape.size() == 2 && ElementCount(shape) > 0) {
      outputs_ = shape[transposed_b_ ? 0 : 1];
      depth_ = shape[transposed_b_ ? 1 : 0];
    } else if (matrix || !shape.empty() || call_.Has("kernel")) {
      return "its second input is not a matrix of fixed size";
    }
    if (Hindrance obstacle = ChooseImage()) return obstacle;

    std::vector<Value*> inputs = {&Image(), matrix ? &ConstantWeight() : &ComputedWeight()};
    Value* addend = beta_ != 0 ? gemm_.input(2) : nullptr;
    if (Value* bias = addend != nullptr ? BiasFrom(*addend) : nullptr) {
      inputs.push_back(bias);
      addend = nullptr;
    }
    Value& product = builder_.Add("Conv", inputs, {IntsAttribute("kernel_shape", std::span(image_.kernel).subspan(1))});
    Value* result = &builder_.Add("Flatten", {&product}, {IntAttribute("axis", 1)});
    if (addend != nullptr) result = &builder_.Arithmetic("Add", *result, Times(*addend, "beta", beta_));
    if (gemm_.HasAttributeReference()) {
      call_.Note("The attributes that every call gave ", Describe(gemm_), " are now fixed in ",
                 Describe(gemm_.graph().Root()), ".");
    }
    FinishRewrite(call_, builder_, gemm_, *result, *product.producer());
    return std::nullopt;
  }

 private:
  bool is_pointwise() const { return image_.kernel[0] == depth_; }

  Hindrance ReadSettings() {
    const std::optional<float> alpha = SettingOf(gemm_, "alpha", 1);
    const std::optional<float> beta = SettingOf(gemm_, "beta", 1);
    const std::optional<float> transposed_a = SettingOf(gemm_, "transA", 0);
    const std::optional<float> transposed_b = SettingOf(gemm_, "transB", 0);
    if (!alpha || !beta || !transposed_a || !transposed_b) {
      return "its attributes differ between the calls of its function; use inlineFunctions first";
    }
    alpha_ = *alpha;
    beta_ = *beta;
    transposed_a_ = *transposed_a != 0;
    transposed_b_ = *transposed_b != 0;
    return std::nullopt;
  }

  Hindrance ChooseImage() {
    const std::optional<GemmImage> flattened = transposed_a_ ? std::nullopt : FlattenedMap(gemm_, shapes_);
    if (!call_.Has("kernel")) {
      const bool fits = flattened && depth_ > 0 && ElementCount(flattened->kernel) == static_cast<uint64_t>(depth_);
      image_ = fits ? *flattened : GemmImage{{depth_, 1, 1}, nullptr, false};
      return std::nullopt;
    }
    const Shape given = Normalize(Kind::kIntegers, call_.Argument("kernel")).get<Shape>();
    if (given.size() != 4) Refuse(Code::kBadArgument, "'kernel' has four sizes: rows, columns, inputs and outputs.");
    const Shape kernel = {given[2], given[0], given[1]};
    if (given[3] != outputs_ || ElementCount(kernel) != static_cast<uint64_t>(depth_)) {
      return Text("its weight has ", depth_, " inputs and ", outputs_, " outputs, which the kernel ", ListText(given),
                  " does not fit");
    }
    const auto agrees = [](int64_t size, int64_t known) { return known == 0 || known == size; };
    const bool fits = flattened && std::equal(kernel.begin(), kernel.end(), flattened->kernel.begin(), agrees);
    image_ = fits ? GemmImage{kernel, flattened->map, flattened->channels_last} : GemmImage{kernel, nullptr, false};
    return std::nullopt;
  }

  Value& Image() {
    if (image_.map != nullptr) return *image_.map;
    Value& rows = transposed_a_ ? builder_.Transpose(*gemm_.input(0), {1, 0}) : *gemm_.input(0);
    if (is_pointwise()) return builder_.Unsqueeze(rows, {2, 3});
    return builder_.Reshape(rows, {-1, image_.kernel[0], image_.kernel[1], image_.kernel[2]});
  }

  // With the axes of each filter in the order in which A holds them.
  Shape FilterShape() const {
    const Shape& kernel = image_.kernel;
    return image_.channels_last ? Shape{outputs_, kernel[1], kernel[2], kernel[0]}
                                : Shape{outputs_, kernel[0], kernel[1], kernel[2]};
  }

  Value& ConstantWeight() {
    const std::string form =
        Text(ListText(FilterShape()), transposed_b_ ? 'T' : 'N', image_.channels_last ? 'L' : 'F', double{alpha_});
    return weights_.Get(*gemm_.input(1), gemm_.graph(), form, [&](const Tensor& matrix) {
      const Tensor filters = (transposed_b_ ? matrix : TransposeTensor(matrix, Shape{1, 0})).WithShape(FilterShape());
      return ScaledBy(image_.channels_last ? TransposeTensor(filters, Shape{0, 3, 1, 2}) : filters, alpha_);
    });
  }

  Value& ComputedWeight() {
    Value& matrix = transposed_b_ ? *gemm_.input(1) : builder_.Transpose(*gemm_.input(1), {1, 0});
    Value& filters = is_pointwise() && !image_.channels_last ? builder_.Unsqueeze(matrix, {2, 3})
                                                             : builder_.Reshape(matrix, FilterShape());
    return Times(image_.channels_last ? builder_.Transpose(filters, {0, 3, 1, 2}) : filters, "alpha", alpha_);
  }

  // Null unless C is the same for every row, and can be given one value for each output.
  Value* BiasFrom(Value& addend) {
    if (outputs_ == 0) return nullptr;
    const std::optional<Tensor> constant = WeightOf(&addend);
    const std::optional<Shape> shape = constant ? constant->shape() : shapes_.StaticShapeOf(addend);
    if (shape == Shape{outputs_} && (beta_ == 1 || !constant)) return &Times(addend, "beta", beta_);
    if (!constant) return nullptr;
    const bool is_row = shape == Shape{outputs_} || shape == Shape{1, outputs_};
    if (!is_row && constant->element_count() != 1) return nullptr;
    return &weights_.Get(addend, gemm_.graph(), Text("bias ", outputs_, ' ', double{beta_}), [&](const Tensor& old) {
      if (is_row) return ScaledBy(old.WithShape({outputs_}), beta_);
      return Tensor::FromDoubles(type_, {outputs_}, std::vector<double>(outputs_, old.Doubles()[0] * beta_));
    });
  }

  Value& Times(Value& value, std::string_view role, float factor) {
    return factor == 1 ? value
                       : builder_.Arithmetic("Mul", value, builder_.Constant(role, Tensor::Scalar(type_, factor)));
  }

  Call& call_;
  Node& gemm_;
  ShapesInCalls& shapes_;
  DerivedWeights& weights_;
  NodeBuilder builder_;
  float alpha_ = 1;
  float beta_ = 1;
  bool transposed_a_ = false;
  bool transposed_b_ = false;
  ElementType type_ = kUndefined;
  // Both are 0 where B has no fixed size, as in a function with several calls.
  int64_t outputs_ = 0;
  int64_t depth_ = 0;
  GemmImage image_;
};

void RunGemmToConv(Call& call) {
  ShapesInCalls shapes(call.model());
  DerivedWeights weights(call);
  RewriteNodes(call, "Gemm", [&](Node& node) { return GemmRewrite(call, node, shapes, weights).Run(); });
  weights.Finish();
}

const Registration kGemmToConv({
    .name = "gemmToConv",
    .group = "Rewrites",
    .help = "Turns each Gemm into a Conv, which reads the feature map directly where it can.",
    .parameters = Concatenated({
        RewrittenNodesParameters(),
        {Optional("kernel", Kind::kDims, "Rows, columns, input channels and output channels; by default derived.")},
    }),
    .run = RunGemmToConv,
    .result = "NewNodes",
    .details = "alpha, beta, transA, transB and the bias are honoured, so results stay the same. Where the data is a "
               "flattened feature map, the kernel covers that map and the Flatten or Reshape goes; otherwise the Conv "
               "is 1x1. The result lists the Conv nodes.",
});

}  // namespace
}  // namespace onnxsmith
