// ONNX's operator schemas, each built on first use. ONNX's own registry builds all of them at once, which takes longer
// than most commands do: pass LazySchemas() to its checker and inference.
#pragma once

#include <onnx/defs/schema.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace onnxsmith {

const onnx::ISchemaRegistry& LazySchemas();

// The schema in force at that opset, which may be deprecated; null if there is none.
const onnx::OpSchema* FindSchema(std::string_view op_type, std::string_view domain, int64_t opset);
const onnx::OpSchema* SchemaOf(const Node& node);

// The operators that exist at that opset, sorted by name.
std::vector<const onnx::OpSchema*> SchemasAt(std::string_view domain, int64_t opset);

// The first opset after `opset` in which the operator has a new schema; 0 if there is none. Builds no schema.
int64_t NextSchemaVersion(std::string_view op_type, int64_t opset);

// The newest opset that ONNX defines for the domain; 0 for a custom domain.
int64_t LatestOpset(std::string_view domain = "");

// The IR version that came with this opset of the default domain.
int64_t IrVersionForOpset(int64_t opset);

}  // namespace onnxsmith
