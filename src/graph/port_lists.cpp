#include "graph/port_lists.h"

#include <algorithm>

namespace onnxsmith {

const std::vector<Port>& PortsOn(const Graph& graph, Side side) {
  return side == Side::kInput ? graph.inputs() : graph.outputs();
}

void KeepPorts(Graph& graph, Side side, const std::vector<size_t>& kept) {
  constexpr size_t kFewPorts = 64;
  const bool inputs = side == Side::kInput;
  const auto remove = [&](size_t index) { inputs ? graph.RemoveInput(index) : graph.RemoveOutput(index); };
  const size_t count = PortsOn(graph, side).size();
  // This way touches no port that stays, which in a broken model may be one that nothing defines.
  if (count - kept.size() <= kFewPorts && std::is_sorted(kept.begin(), kept.end())) {
    for (size_t index = count, next = kept.size(); index-- > 0;) {
      if (next > 0 && kept[next - 1] == index) {
        --next;
      } else {
        remove(index);
      }
    }
    return;
  }
  const std::vector<Port> old = PortsOn(graph, side);
  const auto put_in_place = [&] {
    for (size_t place = 0; place < kept.size(); ++place)
      inputs ? graph.SetInput(place, old[kept[place]]) : graph.SetOutput(place, old[kept[place]]);
  };
  // Spare copies at the end see to it that no value is ever without its port.
  for (const size_t index : kept) {
    const size_t end = PortsOn(graph, side).size();
    inputs ? graph.InsertInput(end, old[index]) : graph.InsertOutput(end, old[index]);
  }
  put_in_place();
  for (size_t index = count + kept.size(); index-- > kept.size();) remove(index);
  // Each value remembers the port that it got last, and forgot it when its spare went.
  put_in_place();
}

size_t RemoveInputsIf(Graph& graph, const std::function<bool(const Value&)>& goes) {
  const size_t count = graph.inputs().size();
  std::vector<size_t> kept;
  for (size_t index = 0; index < count; ++index) {
    if (!goes(*graph.inputs()[index].value)) kept.push_back(index);
  }
  KeepPorts(graph, Side::kInput, kept);
  return count - kept.size();
}

size_t PlaceOfInput(const Value& input) {
  thread_local size_t last = 0;  // Only where the search starts.
  const std::vector<Port>& ports = input.graph().inputs();
  const size_t start = std::min(last, ports.size());
  for (size_t distance = 0; distance <= ports.size(); ++distance) {
    for (const size_t place : {start + distance, start - distance}) {
      if (place < ports.size() && ports[place].value == &input) return last = place;
    }
  }
  return ports.size();
}

}  // namespace onnxsmith
