#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compose/merge/ensemble.h"
#include "operation/parameter.h"

namespace onnxsmith {

// `own`, then the options that merge and join have in common.
std::vector<Parameter> WithMergeParameters(std::vector<Parameter> own);

// `members` need only their models and labels. Reads the options from `call`, and reports to it.
std::unique_ptr<Model> MergeMembers(Call& call, std::vector<Member> members, bool side_by_side);

}  // namespace onnxsmith
