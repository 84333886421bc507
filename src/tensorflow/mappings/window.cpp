#include "tensorflow/mappings/window.h"

#include <algorithm>

#include "tensorflow/names.h"

namespace onnxsmith::tensorflow {
namespace {

// Keeps the arithmetic on sizes far from overflow.
int64_t CheckedExtent(int64_t number, int64_t least, std::string_view what) {
  if (number < least || number > INT32_MAX) Refuse(Code::kBadModel, "Its ", what, " cannot hold ", number, ".");
  return number;
}

}  // namespace

Window::Window(const NodeDef& node, int64_t rank)
    : order(ChannelsFirstFor(node, rank)),
      same(Attr(node, "padding").s() == "SAME"),
      strides(Spatial(IntsAttr(node, "strides"), "strides")),
      dilations(Spatial(IntsAttr(node, "dilations"), "dilations")) {
  const std::string& padding = Attr(node, "padding").s();
  if (!IsAmong(padding, "SAME VALID EXPLICIT")) Refuse(Code::kBadModel, "Its padding is ", Quoted(padding), ".");
  const Ints amounts = padding == "EXPLICIT" ? IntsAttr(node, "explicit_paddings") : Ints(2 * order.size());
  if (amounts.size() != 2 * order.size()) Refuse(Code::kBadModel, "Its paddings do not match its rank.");
  for (const size_t side : {0U, 1U}) {
    for (size_t i = 2; i < order.size(); ++i) {
      pads.push_back(CheckedExtent(amounts[2 * static_cast<size_t>(order[i]) + side], 0, "paddings"));
    }
  }
}

Ints Window::Spatial(const Ints& list, std::string_view what) const {
  if (!list.empty() && list.size() != order.size()) Refuse(Code::kBadModel, "Its ", what, " do not match its rank.");
  Ints spatial;
  for (size_t i = 0; i < order.size(); ++i) {
    const int64_t number = list.empty() ? 1 : CheckedExtent(list[static_cast<size_t>(order[i])], 1, what);
    if (i >= 2) spatial.push_back(number);
    if (i < 2 && number != 1) Refuse(Code::kUnsupported, "Its ", what, " move across the batch or the channels.");
  }
  return spatial;
}

void Window::SetKernel(const Dims& filter) {
  if (filter.size() != order.size()) Refuse(Code::kShapeMismatch, "Its filter has rank ", filter.size(), ".");
  for (size_t i = 0; i < filter.size(); ++i) {
    const std::optional<int64_t> size = filter[i].constant();
    if (!size) Refuse(Code::kUnsupported, "The shape of its filter is unknown. Give the inputs' shapes.");
    CheckedExtent(*size, 1, "filter's shape");
    if (i < strides.size()) kernel.push_back(*size);
  }
}

void Window::ResolvePadding(Builder& b, Value* x) {
  if (!same) return;
  const std::optional<Dims> dims = KnownDims(b, x);
  bool dynamic = false;
  bool runtimes_agree = true;
  for (size_t i = 0; i < kernel.size(); ++i) {
    const std::optional<int64_t> size = dims ? (*dims)[i + 2].constant() : std::nullopt;
    dynamic |= !size && strides[i] > 1 && kernel[i] > 1;
    // ONNX Runtime refuses automatic padding with dilations, and shifts a kernel that is much shorter than its stride.
    runtimes_agree &= dilations[i] == 1 && kernel[i] + 1 >= strides[i];
    const int64_t last_step = (std::max<int64_t>(size.value_or(1), 1) - 1) % strides[i] + 1;
    const int64_t total = std::max<int64_t>(Reach(i) - last_step, 0);
    pads[i] = total / 2;
    pads[i + kernel.size()] = total - total / 2;
  }
  if (!dynamic) return;
  if (!runtimes_agree) Refuse(Code::kUnsupported, "Its padding depends on the image's size. Give the inputs' shapes.");
  pads.clear();
  auto_pad = "SAME_UPPER";
}

}  // namespace onnxsmith::tensorflow
