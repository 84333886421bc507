#include "report/layout/layered_layout.h"

#include <algorithm>
#include <utility>

#include "report/layout/layers.h"

namespace onnxsmith::layout {
namespace {

constexpr float kGapBetweenLooseBoxes = 16;
constexpr float kNarrowestShelf = 600;

// Boxes that no net touches would widen the first row. They go on shelves under the rest.
void ShelveLooseBoxes(const std::vector<Box*>& boxes, Diagram& diagram) {
  const float shelf_width = std::max(diagram.width, kNarrowestShelf);
  Point next = {0, diagram.height > 0 ? diagram.height + diagram.layer_gap : 0};
  for (Box* box : boxes) {
    if (next.x > 0 && next.x + box->width > shelf_width) next = {0, diagram.height + kGapBetweenLooseBoxes};
    box->corner = next;
    diagram.width = std::max(diagram.width, next.x + box->width);
    diagram.height = std::max(diagram.height, next.y + box->height);
    next.x += box->width + kGapBetweenLooseBoxes;
  }
}

void LayOutInLayers(Diagram& diagram) {
  if (diagram.boxes.empty()) return;
  Layers layers = AssignLayers(diagram);
  OrderRows(layers);
  PlaceColumns(layers);
  RouteNets(layers, diagram);
}

template <typename Visit>
void ForEachTerminal(Diagram& diagram, Visit visit) {
  for (Net& net : diagram.nets) {
    visit(net.source);
    for (Sink& sink : net.sinks) visit(sink);
  }
}

}  // namespace

void LayOut(Diagram& diagram) {
  std::vector<Box> all = std::exchange(diagram.boxes, {});
  // Pins must stay on the bottom edge, which leaves no room for shelves.
  const bool pinned = std::any_of(all.begin(), all.end(), [](const Box& box) { return box.pin == Pin::kBottom; });
  std::vector<bool> layered(all.size(), pinned);
  ForEachTerminal(diagram, [&](const Terminal& terminal) { layered[terminal.box] = true; });

  std::vector<Box*> loose;
  std::vector<int> originals;
  std::vector<int> renumbered(all.size());
  for (int box = 0; box < std::ssize(all); ++box) {
    if (!layered[box]) {
      loose.push_back(&all[box]);
      continue;
    }
    renumbered[box] = static_cast<int>(originals.size());
    originals.push_back(box);
    diagram.boxes.push_back(all[box]);
  }
  ForEachTerminal(diagram, [&](Terminal& terminal) { terminal.box = renumbered[terminal.box]; });
  LayOutInLayers(diagram);
  ForEachTerminal(diagram, [&](Terminal& terminal) { terminal.box = originals[terminal.box]; });
  for (size_t box = 0; box < originals.size(); ++box) all[originals[box]] = diagram.boxes[box];
  ShelveLooseBoxes(loose, diagram);
  diagram.boxes = std::move(all);
}

}  // namespace onnxsmith::layout
