// What the model says of its shapes, once simplifying has made more of them plain to see.
#pragma once

#include <cstddef>

#include "analysis/shapes.h"

namespace onnxsmith::simplify {

// An output's symbol that no input has becomes the input's symbol that it is known to equal. Gives how many did.
size_t AdoptInputSymbols(Graph& main, Shapes& shapes);

// A wrong declaration that a computed shape hid from ONNX's checker would now fail it. Has those inferred again.
void MarkContradictedDeclarations(const Model& model, Shapes& shapes);

}  // namespace onnxsmith::simplify
