#include "compose/merge/branch_ports.h"

#include <array>
#include <map>
#include <set>

#include "analysis/shapes.h"
#include "compose/type_agreement.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

using Infos = std::vector<onnx::ValueInfoProto>;
using Dimension = onnx::TensorShapeProto::Dimension;

Infos FedInputsOf(const Member& member) {
  Infos infos;
  for (const Port& port : member.graph().inputs()) {
    if (!port.value->is_initializer()) infos.push_back(ExportPort(port));
  }
  return infos;
}

Infos OutputsOf(const Member& member) {
  Infos infos;
  Shapes shapes(*member.model);
  for (const Port& port : member.graph().outputs()) {
    infos.push_back(ExportPort(port));
    if (!IsCompleteType(infos.back().type())) *infos.back().mutable_type() = shapes.TypeOf(*port.value);
  }
  return infos;
}

std::set<std::string> SymbolsIn(const Infos& infos) {
  std::set<std::string> symbols;
  for (const onnx::ValueInfoProto& info : infos) {
    for (const Dimension& dim : info.type().tensor_type().shape().dim()) symbols.insert(dim.dim_param());
  }
  return symbols;
}

class PortUnion {
 public:
  PortUnion(const Member& first, const Member& second)
      : members_{&first, &second}, symbols_{SymbolsIn(FedInputsOf(first)), SymbolsIn(FedInputsOf(second))} {}

  Infos Unite(const Infos& first, const Infos& second, std::string_view role) const {
    Infos united;
    std::map<std::string, size_t> places;
    for (const Infos* infos : {&first, &second}) {
      for (const onnx::ValueInfoProto& info : *infos) {
        const auto [place, is_new] = places.emplace(info.name(), united.size());
        if (is_new) {
          united.push_back(info);
        } else {
          Widen(united[place->second], info.type(), role);
        }
      }
    }
    return united;
  }

 private:
  void Widen(onnx::ValueInfoProto& info, const onnx::TypeProto& other, std::string_view role) const {
    if (TypeText(info.type()) == TypeText(other)) return;
    const onnx::TensorShapeProto& wanted = other.tensor_type().shape();
    if (!info.type().has_tensor_type() || !other.has_tensor_type() ||
        ElementTypeOf(info.type()) != ElementTypeOf(other) ||
        info.type().tensor_type().shape().dim_size() != wanted.dim_size()) {
      Refuse(Code::kTypeMismatch, "The ", role, " ", Quoted(info.name()), " is ", Printable(TypeText(info.type())),
             " in ", members_[0]->label, " and ", Printable(TypeText(other)), " in ", members_[1]->label,
             ". Give both one type and rank, or rename one.");
    }
    for (int axis = 0; axis < wanted.dim_size(); ++axis) {
      Dimension& dim = *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(axis);
      if (dim.SerializeAsString() == wanted.dim(axis).SerializeAsString()) continue;
      const std::string symbol = SymbolFor({&dim, &wanted.dim(axis)});
      dim.set_dim_param(symbol.empty() ? Text(info.name(), "_dim", axis) : symbol);
    }
  }

  // Runtimes take sizes of one symbol to be equal, so one side's serves only if the other side has no use for it.
  std::string SymbolFor(const std::array<const Dimension*, 2>& dims) const {
    for (const size_t side : {0, 1}) {
      const std::string& symbol = dims.at(side)->dim_param();
      if (!dims.at(1 - side)->has_dim_param() && !symbols_.at(1 - side).contains(symbol)) return symbol;
    }
    return "";
  }

  std::array<const Member*, 2> members_;
  std::array<std::set<std::string>, 2> symbols_;
};

void AdmitEmptyTensor(onnx::ValueInfoProto& output) {
  if (output.type().tensor_type().shape().dim_size() == 0) {
    Refuse(Code::kUnsupported, "Only one of the models has the output ", Quoted(output.name()),
           ", and no empty tensor is ", Printable(TypeText(output.type())),
           ". Remove that output, or add it to the other model.");
  }
  Dimension& first = *output.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0);
  first.set_dim_param(output.name() + "_dim0");
}

}  // namespace

BranchPorts UnitePorts(const Member& first, const Member& second) {
  const PortUnion ports(first, second);
  BranchPorts united = {ports.Unite(FedInputsOf(first), FedInputsOf(second), "input"),
                        ports.Unite(OutputsOf(first), OutputsOf(second), "output")};
  for (onnx::ValueInfoProto& output : united.outputs) {
    const auto gives = [&](const Member& member) {
      const Value* value = member.graph().Resolve(output.name());
      return value != nullptr && value->is_output();
    };
    if (!gives(first) || !gives(second)) AdmitEmptyTensor(output);
  }
  return united;
}

Tensor EmptyTensorFor(const onnx::ValueInfoProto& output) {
  Shape shape;
  for (const Dimension& dim : output.type().tensor_type().shape().dim())
    shape.push_back(shape.empty() ? 0 : dim.dim_value() > 0 ? dim.dim_value() : 1);
  const ElementType type = ElementTypeOf(output.type());
  return type == kString ? Tensor::FromStrings(shape, {}) : Tensor::FromBytes(type, shape, "");
}

}  // namespace onnxsmith
