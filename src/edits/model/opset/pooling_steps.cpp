// With ceil_mode, the last window of a pool may start in the padding. From opset 22 that window is left out. Before,
// ONNX's shape inference counts it and runtimes do not, so a model that has one may not load.
#include <algorithm>

#include "edits/model/opset/conversion.h"
#include "operators/views.h"

namespace onnxsmith::opset {
namespace {

// The end of one axis, and the paddings there that give opset 22's windows in any opset.
struct AxisEnd {
  bool has_idle_window;
  std::optional<int64_t> rounding_down;
  std::optional<int64_t> rounding_up;
};

AxisEnd EndOf(const Conversion& c, const Window& window, size_t axis) {
  const int64_t extent = *window.Extent(axis).constant();
  const int64_t stride = window.strides[axis];
  const int64_t after = window.after[axis];
  const bool counts_padding = c.Int("count_include_pad", 0) != 0;
  const std::optional<int64_t> size = c.InputSize(0, static_cast<int64_t>(axis) + 2);
  bool idle = after + stride > extent;
  int64_t down = std::min(after + stride, extent) - 1;
  int64_t up = idle ? extent - stride : after;
  if (size) {
    const int64_t filled = *size + window.before[axis];
    const int64_t last_start = std::max<int64_t>(filled + after - extent + stride - 1, 0) / stride * stride;
    idle = last_start >= filled;
    // How far the last real window reaches past the input.
    const int64_t reach = last_start - (idle ? stride : 0) + extent - filled;
    down = idle ? after : reach;
    up = idle ? reach : after;
  }
  AxisEnd end = {idle};
  // Runtimes take no padding as wide as the kernel.
  if (down == after || (!counts_padding && down < *window.kernel[axis].constant())) end.rounding_down = down;
  if (up == after || (up >= 0 && (size || !counts_padding))) end.rounding_up = up;
  return end;
}

// Nothing unless a window may start in the padding.
std::optional<std::pair<Window, std::vector<AxisEnd>>> DoubtfulWindowsOf(const Conversion& c) {
  if (c.Int("ceil_mode", 0) == 0) return std::nullopt;
  const std::optional<Window> window = WindowOf(c, c.Ints("kernel_shape").size() + 2);
  c.Require(window.has_value(), "its kernel, strides, dilations or pads do not match");
  std::vector<AxisEnd> ends;
  bool idle = false;
  for (size_t axis = 0; axis < window->kernel.size(); ++axis) {
    c.Require(window->Extent(axis).constant().has_value(), "its kernel is too large");
    ends.push_back(EndOf(c, *window, axis));
    idle = idle || ends.back().has_idle_window;
  }
  return idle ? std::optional(std::pair(*window, ends)) : std::nullopt;
}

void ForgetIdleWindows(const Conversion& c) {
  if (c.node().attribute("ceil_mode") == nullptr) return;
  // A node that takes attributes from a caller is right as it is, whatever they are.
  if (!c.node().HasAttributeReference()) {
    const auto doubtful = DoubtfulWindowsOf(c);
    if (!doubtful || doubtful->first.same) return;
    c.Warn("a last window that starts in the padding is now left out, as ONNX Runtime does in every opset.");
  }
  for (Value* output : c.node().outputs()) {
    if (output != nullptr) output->MarkStale();
  }
}

void PadWithoutIdleWindows(const Conversion& c) {
  const auto doubtful = DoubtfulWindowsOf(c);
  if (!doubtful) return;
  const auto& [window, ends] = *doubtful;
  if (window.same) return c.Drop("ceil_mode");
  for (const auto padding : {&AxisEnd::rounding_down, &AxisEnd::rounding_up}) {
    IntList pads = window.before;
    for (const AxisEnd& end : ends) {
      if (end.*padding) pads.push_back(*(end.*padding));
    }
    if (pads.size() != 2 * ends.size()) continue;
    c.Set(IntsAttribute("pads", pads));
    c.Drop("auto_pad");
    if (padding == &AxisEnd::rounding_down) c.Drop("ceil_mode");
    return;
  }
  c.Fail("before opset 22, ceil_mode also counts a last window that starts in the padding");
}

}  // namespace

std::vector<Step> PoolingSteps() {
  return {{{"AveragePool", "LpPool", "MaxPool"}, 22, ForgetIdleWindows, PadWithoutIdleWindows}};
}

}  // namespace onnxsmith::opset
