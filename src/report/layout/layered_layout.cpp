#include "report/layout/layered_layout.h"

#include "report/layout/layers.h"

namespace onnxsmith::layout {

void LayOut(Diagram& diagram) {
  if (diagram.boxes.empty()) return;
  Layers layers = AssignLayers(diagram);
  OrderRows(layers);
  PlaceColumns(layers);
  RouteNets(layers, diagram);
}

}  // namespace onnxsmith::layout
