// The stages of LayOut, and what they hand to each other.
#pragma once

#include <vector>

#include "report/layout/layered_layout.h"

namespace onnxsmith::layout {

// A box, or the place where a net passes through a layer.
struct Vertex {
  int layer = 0;
  int position = 0;
  float width = 0;
  float x = 0;  // Of its centre.
  bool is_lane = false;
  std::optional<int> earlier;  // As in Box.
  std::vector<int> above;      // Segments.
  std::vector<int> below;
};

// Joins two vertices in neighbouring layers. The offsets are from their centres.
struct Segment {
  int upper = 0;
  int lower = 0;
  float upper_offset = 0;
  float lower_offset = 0;
  // How much it matters that this is vertical.
  float weight = 1;
};

struct Layers {
  std::vector<Vertex> vertices;  // The boxes first.
  std::vector<Segment> segments;
  std::vector<std::vector<int>> rows;
  // For each net, its lane's vertex in the layer below its source; the rest of the lane follows it.
  std::vector<int> first_lane;
};

// Gives each box a layer and each net a lane, and marks the sinks that become stubs.
Layers AssignLayers(Diagram& diagram);

// Fills and orders the rows, so that few segments cross.
void OrderRows(Layers& layers);

// Sets each vertex's x, so that the weightiest segments are vertical and the others short.
void PlaceColumns(Layers& layers);

// Places the boxes and draws the routes.
void RouteNets(const Layers& layers, Diagram& diagram);

}  // namespace onnxsmith::layout
