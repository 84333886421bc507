// Copies are known by their name and confirmed by their content, so models that have nothing in common read no weights.
#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "compose/constant_nodes.h"
#include "compose/merge/ensemble.h"
#include "graph/constants.h"
#include "tensor/compare.h"

namespace onnxsmith {
namespace {

bool AreCopies(const Tensor& left, const Tensor& right) {
  return left.IsSameObject(right) || HaveSameContent(left, right);
}

// A message with its tensors set aside, so that it does not matter where their data lies.
struct Skeleton {
  TensorWriter Writer() {
    return [this](const Tensor& tensor, const std::string* name, onnx::TensorProto& out) {
      if (name != nullptr) out.set_name(*name);
      tensors.push_back(tensor);
    };
  }
  bool Matches(const Skeleton& other) const {
    return bytes == other.bytes &&
           std::equal(tensors.begin(), tensors.end(), other.tensors.begin(), other.tensors.end(), AreCopies);
  }

  std::string bytes;
  std::vector<Tensor> tensors;
};

Skeleton SkeletonOf(const Graph& function) {
  Skeleton skeleton;
  skeleton.bytes = ExportFunction(function, skeleton.Writer()).SerializeAsString();
  return skeleton;
}

Skeleton SkeletonOf(const Node& node) {
  Skeleton skeleton;
  onnx::NodeProto proto = ExportNode(node, skeleton.Writer());
  proto.clear_name();
  skeleton.bytes = proto.SerializeAsString();
  return skeleton;
}

using FunctionKey = std::tuple<std::string, std::string, std::string>;

FunctionKey KeyOfFunction(const Graph& function) {
  const onnx::FunctionProto& header = function.function_header();
  return {header.domain(), header.name(), header.overload()};
}

// Returns whether there were any. Their callers then differ in turn.
bool RenameDifferingFunctions(Member& member, const std::map<FunctionKey, Skeleton>& earlier,
                              std::set<std::string>& names, Call& call) {
  std::vector<std::pair<Graph*, std::string>> renamings;
  for (Graph* function : member.model->functions()) {
    const auto namesake = earlier.find(KeyOfFunction(*function));
    if (namesake == earlier.end() || namesake->second.Matches(SkeletonOf(*function))) continue;
    std::string name = function->name();
    for (int suffix = 1; !names.insert(name).second; ++suffix) name = Text(function->name(), "_", suffix);
    call.Note("The function ", Quoted(function->name()), " of ", member.label, " is now ", Quoted(name), ".");
    renamings.emplace_back(function, std::move(name));
  }
  if (renamings.empty()) return false;
  const std::unordered_map<const Graph*, std::string> name_of(renamings.begin(), renamings.end());
  for (Node* node : member.model->AllNodes()) {
    const auto renamed = name_of.find(member.model->FunctionCalledBy(*node));
    if (renamed != name_of.end()) node->SetOpType(renamed->second);
  }
  for (const auto& [function, name] : renamings) {
    onnx::FunctionProto header = function->function_header();
    header.set_name(name);
    function->SetFunctionHeader(std::move(header));
  }
  return true;
}

class ConstantSharer {
 public:
  explicit ConstantSharer(Ensemble& ensemble) : ensemble_(ensemble) {}

  size_t Share() {
    for (const Member& member : ensemble_.members) {
      std::vector<Value*> own = member.graph().Initializers();
      const ConstantNodes constants(*member.model);
      for (const Node* node : member.graph().Nodes()) {
        if (constants.Contains(*node) && node->output() != nullptr) own.push_back(node->output());
      }
      std::erase_if(own, [&](Value* value) { return Borrow(member, *value); });
      for (Value* value : own) earlier_[member.prefix + value->name()].push_back({value, IsSettable(member, *value)});
    }
    return shared_;
  }

 private:
  struct Candidate {
    Value* value;
    bool settable;
  };

  // An input with a default.
  static bool IsSettable(const Member& member, const Value& value) { return value.is_input() && !member.lists_weights; }

  bool Borrow(const Member& member, Value& value) {
    const auto namesakes = earlier_.find(member.prefix + value.name());
    if (namesakes == earlier_.end()) return false;
    for (const Candidate& candidate : namesakes->second) {
      if (candidate.settable != IsSettable(member, value) || !IsCopyOf(value, *candidate.value)) continue;
      ensemble_.originals.emplace(&value, candidate.value);
      if (const Node* node = value.producer()) {
        ensemble_.repeated_nodes.insert(node);
        for (size_t index = 1; index < node->outputs().size(); ++index) {
          if (node->output(index) == nullptr) continue;
          ensemble_.originals.emplace(node->output(index), candidate.value->producer()->output(index));
        }
      }
      ++shared_;
      return true;
    }
    return false;
  }

  bool IsCopyOf(const Value& copy, const Value& original) const {
    const SparseTensor* left = copy.sparse_initializer().get();
    const SparseTensor* right = original.sparse_initializer().get();
    if (left != nullptr || right != nullptr) {
      return left != nullptr && right != nullptr && left->shape() == right->shape() &&
             AreCopies(left->indices, right->indices) && AreCopies(left->values, right->values);
    }
    if (copy.producer() != nullptr && original.producer() != nullptr) {
      return ComputeTheSame(*copy.producer(), *original.producer());
    }
    if (copy.producer() != nullptr && copy.producer()->outputs().size() > 1) return false;
    const std::optional<Tensor> data = ConstantOf(&copy);
    const std::optional<Tensor> original_data = ConstantOf(&original);
    return data && original_data && AreCopies(*data, *original_data);
  }

  bool ComputeTheSame(const Node& copy, const Node& original) const {
    const std::vector<Value*> reads = copy.Reads();
    const std::vector<Value*> original_reads = original.Reads();
    const auto same = [&](Value* left, Value* right) {
      return &ensemble_.Original(*left) == &ensemble_.Original(*right);
    };
    return std::equal(reads.begin(), reads.end(), original_reads.begin(), original_reads.end(), same) &&
           SkeletonOf(copy).Matches(SkeletonOf(original));
  }

  Ensemble& ensemble_;
  std::unordered_map<std::string, std::vector<Candidate>> earlier_;
  size_t shared_ = 0;
};

}  // namespace

void ShareFunctions(Ensemble& ensemble) {
  std::set<std::string> names;
  for (const Member& member : ensemble.members) {
    for (const Graph* function : member.model->functions()) names.insert(function->name());
  }
  std::map<FunctionKey, Skeleton> earlier;
  for (Member& member : ensemble.members) {
    while (RenameDifferingFunctions(member, earlier, names, ensemble.call)) member.renamed_functions = true;
    for (const Graph* function : member.model->functions()) {
      if (!earlier.emplace(KeyOfFunction(*function), SkeletonOf(*function)).second) {
        ensemble.repeated_functions.insert(function);
      }
    }
  }
}

void ShareConstants(Ensemble& ensemble) {
  const size_t shared = ConstantSharer(ensemble).Share();
  if (shared > 0) ensemble.call.Note("Dropped ", Counted(shared, "repeated constant"), ".");
}

}  // namespace onnxsmith
