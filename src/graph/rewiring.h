#pragma once

#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// Whatever read `from` reads `to` instead, and graph outputs keep their names. An output passes to `to`'s producer
// where it can; otherwise an Identity makes it. Either way `from`'s old producer no longer matters and can be removed.
// Afterwards `to` itself may be gone: use the returned value, which now carries the data.
Value& Bypass(Value& from, Value& to);

// Whether Bypass would need that Identity.
bool BypassNeedsIdentity(const Value& from, const Value& to);

// Removes the producers and initializers of those `values` that nothing reads, then whatever only they read. Inputs
// that the user feeds stay. Returns the number of nodes removed.
size_t RemoveIfUnread(std::vector<Value*> values);

// Removes `node`, then whatever only it read.
void RemoveWithUnreadInputs(Node& node);

// Sets the type wherever `value` is already declared: among inputs, outputs and value_info.
void UpdateDeclaredTypes(Value& value, const onnx::TypeProto& type);

}  // namespace onnxsmith
