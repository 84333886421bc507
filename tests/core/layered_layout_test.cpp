#include "report/layout/layered_layout.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace onnxsmith::layout {
namespace {

Diagram DiagramOf(int box_count, const std::vector<std::vector<int>>& nets) {
  Diagram diagram;
  diagram.boxes.assign(box_count, {.width = 80, .height = 30});
  for (const std::vector<int>& boxes : nets) {
    Net& net = diagram.nets.emplace_back();
    net.source.box = boxes[0];
    for (size_t index = 1; index < boxes.size(); ++index) net.sinks.emplace_back().box = boxes[index];
  }
  return diagram;
}

Diagram RandomDiagram(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  const int count = 2 + below(60);
  std::vector<std::vector<int>> nets;
  for (int source = 0; source + 1 < count; ++source) {
    nets.push_back({source});
    for (int sinks = 1 + below(3); sinks > 0; --sinks)
      nets.back().push_back(source + 1 + below(std::min(9, count - source - 1)));
  }
  Diagram diagram = DiagramOf(count, nets);
  for (Box& box : diagram.boxes)
    box = {.width = static_cast<float>(60 + below(140)), .height = static_cast<float>(26 + below(70))};
  return diagram;
}

// Touching does not count.
bool Overlaps(const Box& box, Point near, Point far) {
  return far.x > box.corner.x + 0.1F && near.x < box.corner.x + box.width - 0.1F && far.y > box.corner.y + 0.1F &&
         near.y < box.corner.y + box.height - 0.1F;
}

void ExpectClearRoute(const Diagram& diagram, const Sink& sink) {
  const Box& target = diagram.boxes[sink.box];
  ASSERT_GE(sink.route.size(), 2U);
  EXPECT_FALSE(sink.stub);
  EXPECT_FLOAT_EQ(sink.route.back().y, target.corner.y);
  EXPECT_LT(std::abs(sink.route.back().x - target.corner.x - target.width / 2), target.width / 2);
  for (size_t index = 1; index < sink.route.size(); ++index) {
    const Point from = sink.route[index - 1];
    const Point to = sink.route[index];
    EXPECT_LE(from.y, to.y);
    for (const Box& box : diagram.boxes) {
      EXPECT_FALSE(Overlaps(box, {std::min(from.x, to.x), from.y}, {std::max(from.x, to.x), to.y}));
    }
  }
}

TEST(LayeredLayout, BoxesStayApartAndRoutesAvoidThem) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Diagram diagram = RandomDiagram(seed);
    LayOut(diagram);
    for (const Box& box : diagram.boxes) {
      const Point far = {box.corner.x + box.width, box.corner.y + box.height};
      EXPECT_TRUE(box.corner.x > -0.1F && far.x < diagram.width + 0.1F && far.y < diagram.height + 0.1F);
      for (const Box& other : diagram.boxes) EXPECT_EQ(Overlaps(other, box.corner, far), &other == &box);
    }
    for (const Net& net : diagram.nets) {
      for (const Sink& sink : net.sinks) ExpectClearRoute(diagram, sink);
    }
  }
}

TEST(LayeredLayout, TheMainPathIsStraightAndAResidualGoesAround) {
  Diagram diagram = DiagramOf(7, {{0, 3, 1}, {1, 2}, {2, 3}, {3, 4, 6}, {4, 5}, {5, 6}});
  LayOut(diagram);
  for (const Box& box : diagram.boxes) EXPECT_FLOAT_EQ(box.corner.x, diagram.boxes[0].corner.x);
}

TEST(LayeredLayout, CrossingsThatCanGoDo) {
  // In the given order, the link from 2 to 3 would cross that from 1 to 4.
  Diagram diagram = DiagramOf(6, {{0, 3, 5}, {1, 4}, {2, 3, 4}});
  LayOut(diagram);
  const auto x = [&](int box) { return diagram.boxes[box].corner.x; };
  EXPECT_EQ(x(0) < x(2), x(2) < x(1));
  EXPECT_EQ(x(0) < x(2), x(5) < x(3));
  EXPECT_EQ(x(0) < x(2), x(3) < x(4));
}

TEST(LayeredLayout, RowsKeepTheOrderOfAnEarlierDrawing) {
  for (const std::vector<int>& earlier : {std::vector{1, 2, 3}, {3, 2, 1}, {2, 3, 1}}) {
    Diagram diagram = DiagramOf(8, {{0, 1, 2, 3}, {1, 4}, {2, 5}, {3, 6}, {4, 7}, {5, 7}, {6, 7}});
    for (int place = 0; place < 3; ++place) diagram.boxes[earlier[place]].earlier = place;
    LayOut(diagram);
    for (int place = 1; place < 3; ++place) {
      EXPECT_LT(diagram.boxes[earlier[place - 1]].corner.x, diagram.boxes[earlier[place]].corner.x);
      EXPECT_LT(diagram.boxes[earlier[place - 1] + 3].corner.x, diagram.boxes[earlier[place] + 3].corner.x);
    }
  }
}

TEST(LayeredLayout, AnEarlierOrderThatCostsManyCrossingsIsDropped) {
  constexpr int kPairs = 10;
  std::vector<std::vector<int>> nets(kPairs);
  for (int box = 0; box < kPairs; ++box) nets[box] = {box, box + kPairs};
  Diagram diagram = DiagramOf(2 * kPairs, nets);
  for (int box = 0; box < 2 * kPairs; ++box) diagram.boxes[box].earlier = box < kPairs ? box : -box;
  LayOut(diagram);
  for (int box = 0; box < kPairs; ++box) {
    EXPECT_FLOAT_EQ(diagram.boxes[box].corner.x, diagram.boxes[box + kPairs].corner.x);
  }
}

TEST(LayeredLayout, LooseBoxesGoUnderTheRest) {
  Diagram diagram = DiagramOf(100, {{40, 60}});
  LayOut(diagram);
  EXPECT_LE(diagram.width, 600);
  EXPECT_GT(diagram.boxes[0].corner.y, diagram.boxes[60].corner.y);
  ExpectClearRoute(diagram, diagram.nets[0].sinks[0]);
}

TEST(LayeredLayout, ALinkBackwardsBecomesAStub) {
  Diagram diagram = DiagramOf(2, {{0, 1}, {1, 0, 1}});
  LayOut(diagram);
  EXPECT_FALSE(diagram.nets[0].sinks[0].stub);
  EXPECT_TRUE(diagram.nets[1].sinks[0].stub);
  EXPECT_TRUE(diagram.nets[1].sinks[1].stub);
}

TEST(LayeredLayout, LanesThatWouldGrowQuadraticallyAreCut) {
  constexpr int kLength = 2000;
  std::vector<std::vector<int>> nets;
  nets.reserve(kLength);
  for (int box = 0; box < kLength; ++box) nets.push_back({box, box + 1, kLength});
  Diagram diagram = DiagramOf(kLength + 1, nets);
  LayOut(diagram);
  EXPECT_FALSE(diagram.nets[0].sinks[0].stub);
  EXPECT_TRUE(diagram.nets[0].sinks[1].stub);
  EXPECT_FALSE(diagram.nets[kLength - 10].sinks[1].stub);
}

}  // namespace
}  // namespace onnxsmith::layout
