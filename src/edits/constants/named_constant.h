// The constant that an operation's `name` argument points at.
#pragma once

#include "operation/operation.h"

namespace onnxsmith {

// Refuses a value that is no constant, saying what it is.
Tensor RequireConstant(const Value& value);
// Also refuses one whose data cannot be read.
Tensor RequireReadableConstant(const Value& value);

// `node`, for an edit that ends in StoreConstant.
Parameter OnlyReaderParameter();

// Gives `tensor` to every reader of `value`, or only to the one in the `node` argument, and reports it. Gives the value
// that holds it.
Value& StoreConstant(Call& call, Value& value, const Tensor& tensor);

}  // namespace onnxsmith
