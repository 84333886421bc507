#include "report/layout/name_scopes.h"

#include <algorithm>
#include <optional>

#include "graph/model.h"
#include "report/layout/families.h"

namespace onnxsmith {
namespace {

constexpr size_t kDeepestNameScope = 12;

// "['', 'net', 'net.layer.0', 'gelu']" gives net, layer.0: each entry repeats the last, and the final one is the node.
NameScope ScopeFromModuleList(std::string_view list) {
  NameScope scope;
  std::string_view outer;
  for (size_t open = list.find('\''); open != std::string_view::npos && scope.size() <= kDeepestNameScope;) {
    const size_t close = list.find('\'', open + 1);
    if (close == std::string_view::npos) break;
    const std::string_view path = list.substr(open + 1, close - open - 1);
    const bool nested = !outer.empty() && path.size() > outer.size() && path.starts_with(outer);
    if (!path.empty()) scope.push_back(nested ? path.substr(outer.size() + 1) : path);
    outer = path;
    open = list.find('\'', close + 1);
  }
  if (!scope.empty()) scope.pop_back();
  return scope;
}

std::optional<NameScope> OwnScope(const Node& node) {
  // Quantizers name what they add after a value, and it belongs with its neighbours.
  if (FamilyOf(node) == Family::kQuantization) return std::nullopt;
  for (const auto& entry : node.header().metadata_props()) {
    if (entry.key() == "pkg.torch.onnx.name_scopes") return ScopeFromModuleList(entry.value());
  }
  // TensorFlow Lite joins the names of fused nodes with semicolons.
  std::string_view name = std::string_view(node.name()).substr(0, node.name().find(';'));
  if (name.find('/') == std::string_view::npos) return std::nullopt;
  NameScope scope;
  for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
    if (slash > 0 && scope.size() < kDeepestNameScope) scope.push_back(name.substr(0, slash));
    name.remove_prefix(slash + 1);
  }
  return scope;
}

NameScope SharedScope(const NameScope* a, const NameScope* b) {
  if (a == nullptr) a = b;
  if (b == nullptr) b = a;
  if (a == nullptr) return {};
  return {a->begin(), std::mismatch(a->begin(), a->end(), b->begin(), b->end()).first};
}

}  // namespace

std::vector<NameScope> NameScopesOf(const std::vector<Node*>& nodes) {
  std::vector<NameScope> scopes(nodes.size());
  if (nodes.empty()) return scopes;
  // By node id: the nearest scope before and after.
  std::vector<const NameScope*> before(nodes[0]->model().node_id_limit());
  std::vector<const NameScope*> after(before.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Id id = nodes[index]->id();
    if (auto own = OwnScope(*nodes[index])) {
      scopes[index] = std::move(*own);
      before[id] = after[id] = &scopes[index];
    }
    for (const Value* input : nodes[index]->inputs()) {
      if (before[id] == nullptr && input != nullptr && input->producer() != nullptr) {
        before[id] = before[input->producer()->id()];
      }
    }
  }
  for (size_t index = nodes.size(); index-- > 0;) {
    const Id id = nodes[index]->id();
    if (before[id] != &scopes[index]) scopes[index] = SharedScope(before[id], after[id]);
    for (const Value* input : nodes[index]->inputs()) {
      if (input == nullptr || input->producer() == nullptr) continue;
      if (after[input->producer()->id()] == nullptr) after[input->producer()->id()] = after[id];
    }
  }
  return scopes;
}

}  // namespace onnxsmith
