#include <algorithm>
#include <map>
#include <set>

#include "analysis/shapes.h"
#include "compose/merge/ensemble.h"
#include "compose/type_agreement.h"
#include "edits/shapes/symbols.h"
#include "graph/types.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

struct End {
  size_t member;
  const Port* port;

  Value& value() const { return *port->value; }
};

// By name, in the members' order.
using Ends = std::map<std::string, std::vector<End>, std::less<>>;
using Pairing = std::pair<std::string, std::string>;

// A name, or "2:name" for that of the second model alone. Names may hold colons themselves, so they are tried first.
std::vector<End> EndsNamed(const Ends& ends, std::string_view text) {
  if (const auto found = ends.find(text); found != ends.end()) return found->second;
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {};
  const std::optional<int64_t> number = AsInteger(Json(std::string(text.substr(0, colon))));
  const auto found = ends.find(text.substr(colon + 1));
  if (!number || found == ends.end()) return {};
  std::vector<End> chosen = found->second;
  std::erase_if(chosen, [&](const End& end) { return static_cast<int64_t>(end.member) + 1 != *number; });
  return chosen;
}

const End* NearestBefore(const std::vector<End>& ends, size_t member) {
  const auto found = std::find_if(ends.rbegin(), ends.rend(), [&](const End& end) { return end.member < member; });
  return found == ends.rend() ? nullptr : &*found;
}

class Connector {
 public:
  explicit Connector(Ensemble& ensemble) : ensemble_(ensemble), call_(ensemble.call), linked_(ensemble.members.size()) {
    for (size_t member = 0; member < ensemble.members.size(); ++member) {
      const Graph& graph = ensemble.members[member].graph();
      for (const Port& port : graph.outputs()) outputs_[port.value->name()].push_back({member, &port});
      for (const Port& port : graph.inputs()) {
        if (!port.value->is_initializer()) inputs_[port.value->name()].push_back({member, &port});
      }
    }
  }

  void Connect(bool side_by_side) {
    if (call_.Has("connect")) {
      for (const Pairing& pairing : ReadPairings(call_.Argument("connect"))) Pair(pairing);
    } else if (!side_by_side) {
      PairByName();
    }
    ReportConnections(!side_by_side && !call_.Has("connect"));
    UniteInputs();
    WarnOfCommonSymbols();
    ResolveChains();
    KeepRequestedOutputs();
  }

 private:
  // "a=b", or a list of those or of ["a", "b"], or {"a": "b"}, or {"a": ["b", "c"]}.
  std::vector<Pairing> ReadPairings(const Json& given) const {
    std::vector<Pairing> pairings;
    const auto text = [](const Json& name) {
      if (!name.is_string()) Refuse(Code::kBadArgument, "'connect' takes pairs of names, in the form OUTPUT=INPUT.");
      return name.get<std::string>();
    };
    const auto listed = [](const Json& items) { return items.is_array() ? items : Json::array({items}); };
    if (given.is_object()) {
      for (const auto& entry : given.items()) {
        for (const Json& input : listed(entry.value())) pairings.emplace_back(entry.key(), text(input));
      }
      return pairings;
    }
    for (const Json& item : listed(given)) {
      const bool is_pair = item.is_array() && item.size() == 2;
      pairings.push_back(is_pair ? Pairing(text(item[0]), text(item[1])) : SplitPairing(text(item)));
    }
    return pairings;
  }

  // A name may hold an equals sign too.
  Pairing SplitPairing(std::string_view text) const {
    const auto at = [&](size_t sign) { return Pairing(Trim(text.substr(0, sign)), Trim(text.substr(sign + 1))); };
    const size_t first = text.find('=');
    if (first == std::string_view::npos) {
      Refuse(Code::kBadArgument, "'connect' takes pairs in the form OUTPUT=INPUT, not ", Quoted(text), ".");
    }
    for (size_t sign = first; sign != std::string_view::npos; sign = text.find('=', sign + 1)) {
      Pairing pairing = at(sign);
      if (!EndsNamed(outputs_, pairing.first).empty() && !EndsNamed(inputs_, pairing.second).empty()) return pairing;
    }
    return at(first);
  }

  static std::vector<End> RequireEnds(const Ends& ends, const std::string& name, std::string_view role) {
    std::vector<End> found = EndsNamed(ends, name);
    if (!found.empty()) return found;
    std::vector<std::string> names;
    for (const auto& entry : ends) names.push_back(entry.first);
    Refuse(Code::kNotFound, "None of the models has the ", role, " ", Quoted(name), ".", Suggestion(name, names),
           " Their ", role, "s are ", QuotedList(names), ".");
  }

  void Pair(const Pairing& pairing) {
    const std::vector<End> outputs = RequireEnds(outputs_, pairing.first, "output");
    bool paired = false;
    for (const End& input : RequireEnds(inputs_, pairing.second, "input")) {
      const End* output = NearestBefore(outputs, input.member);
      if (output == nullptr) continue;
      Link(*output, input);
      paired = true;
    }
    if (paired) return;
    Refuse(Code::kBadArgument, "The output ", Quoted(pairing.first), " cannot feed the input ", Quoted(pairing.second),
           ", since its model does not come earlier. Give the models in running order.");
  }

  void PairByName() {
    for (const auto& [name, inputs] : inputs_) {
      const auto outputs = outputs_.find(name);
      if (outputs == outputs_.end()) continue;
      for (const End& input : inputs) {
        if (const End* output = NearestBefore(outputs->second, input.member)) {
          Link(*output, input);
        } else if (outputs->second.back().member > input.member && !outputs->second.back().value().is_input()) {
          call_.Warn(DescribeEnd(outputs->second.back(), "output"), " does not feed the input of that name in ",
                     ensemble_.members[input.member].label, ", which comes earlier. Are the models in running order?");
        }
      }
    }
  }

  std::string DescribeEnd(const End& end, std::string_view role) const {
    return Text("The ", role, " ", Quoted(end.value().name()), " of ", ensemble_.members[end.member].label);
  }

  // An output is often declared more loosely than the graph makes it.
  onnx::TypeProto TypeGivenBy(const End& output) {
    const onnx::TypeProto& declared = output.port->info->type();
    if (IsCompleteType(declared)) return declared;
    std::unique_ptr<Shapes>& shapes = shapes_[output.member];
    if (shapes == nullptr) shapes = std::make_unique<Shapes>(*ensemble_.members[output.member].model);
    return shapes->TypeOf(output.value());
  }

  void Link(const End& output, const End& input) {
    const auto [entry, is_new] = ensemble_.originals.emplace(&input.value(), &output.value());
    if (!is_new && entry->second != &output.value()) {
      Refuse(Code::kBadArgument, DescribeEnd(input, "input"), " is connected to two outputs.");
    }
    if (!is_new) return;
    CheckTypes(output, input);
    ensemble_.consumed.insert(&output.value());
    linked_[output.member] = linked_[input.member] = true;
    const std::string& name = input.value().name();
    call_.result()["connections"].push_back(Json::object(
        {{"from", output.member}, {"output", output.value().name()}, {"to", input.member}, {"input", name}}));
    connected_.push_back(name == output.value().name() ? name : Text(output.value().name(), "=", name));
  }

  void CheckTypes(const End& output, const End& input) {
    const onnx::TypeProto given = TypeGivenBy(output);
    const onnx::TypeProto& wanted = input.port->info->type();
    if (TypeText(given) == TypeText(wanted)) return;
    const std::string both = Text(DescribeEnd(output, "output"), " is ", Printable(TypeText(given)), ", but the input ",
                                  Quoted(input.value().name()), " of ", ensemble_.members[input.member].label,
                                  " takes ", Printable(TypeText(wanted)), ".");
    onnx::TypeProto narrowed = given;
    if (const std::optional<Code> conflict = NarrowType(narrowed, wanted)) Refuse(*conflict, both);
    if (FixedSizes(narrowed) > FixedSizes(given)) {
      call_.Warn(both, " The result is right only where the two agree.");
    } else {
      ensemble_.retyped.push_back(&output.value());
    }
  }

  static size_t FixedSizes(const onnx::TypeProto& type) {
    const auto& dims = type.tensor_type().shape().dim();
    return std::count_if(dims.begin(), dims.end(), [](const auto& dim) { return dim.dim_value() > 0; });
  }

  void ReportConnections(bool by_name) {
    if (!connected_.empty()) {
      call_.Note("Connected ", QuotedList(connected_), ".");
    } else if (by_name) {
      call_.Warn(
          "No output has the name of a later input, so the models stand side by side. To run them in series, "
          "pair an output with an input in 'connect'.");
    }
  }

  void UniteInputs() {
    struct Fed {
      Graph* graph;
      size_t index;
    };
    std::map<std::string, std::vector<Fed>> earlier;
    for (size_t number = 0; number < ensemble_.members.size(); ++number) {
      const Member& member = ensemble_.members[number];
      for (size_t index = 0; index < member.graph().inputs().size(); ++index) {
        const Port& port = member.graph().inputs()[index];
        if (port.value->is_initializer() || ensemble_.IsBorrowed(*port.value)) continue;
        std::vector<Fed>& namesakes = earlier[member.prefix + port.value->name()];
        const auto unites = [&](const Fed& fed) {
          return fed.graph != &member.graph() && Unite(*fed.graph, fed.index, port);
        };
        if (std::any_of(namesakes.begin(), namesakes.end(), unites)) {
          linked_[number] = true;
        } else {
          namesakes.push_back({&member.graph(), index});
        }
      }
    }
  }

  // The first input takes the narrower of the two types.
  bool Unite(Graph& graph, size_t index, const Port& later) {
    Value& first = *graph.inputs()[index].value;
    onnx::ValueInfoProto info = *graph.inputs()[index].info;
    if (NarrowType(*info.mutable_type(), later.info->type())) return false;
    ensemble_.originals.emplace(later.value, &first);
    if (TypeText(graph.inputs()[index].info->type()) != TypeText(later.info->type())) {
      call_.Note("The inputs named ", Quoted(first.name()), " are now one, of type ", Printable(TypeText(info.type())),
                 ".");
      ensemble_.retyped.push_back(&first);
      graph.SetInput(index, Port(first, std::move(info)));
    }
    return true;
  }

  // Runtimes take sizes of one symbol to be equal, and plan their memory by that.
  void WarnOfCommonSymbols() {
    std::set<std::string> earlier;
    for (size_t number = 0; number < ensemble_.members.size(); ++number) {
      const Member& member = ensemble_.members[number];
      for (const std::string& symbol : InputSymbols(member.graph())) {
        if (earlier.insert(symbol).second || linked_[number]) continue;
        call_.Warn("The size ", Quoted(symbol), " of ", member.label, " is now the same as that of an earlier model. ",
                   "If they may differ, rename one with setSymbols before merging.");
      }
    }
  }

  // An input may be handed straight on as an output, and so on through several members.
  void ResolveChains() {
    for (const Member& member : ensemble_.members) {
      for (const Port& input : member.graph().inputs()) {
        const auto entry = ensemble_.originals.find(input.value);
        if (entry != ensemble_.originals.end()) entry->second = &ensemble_.Original(*entry->second);
      }
    }
  }

  void KeepRequestedOutputs() {
    std::unordered_map<std::string, const Value*> hidden;
    std::unordered_set<std::string> shown;
    for (const Member& member : ensemble_.members) {
      for (const Port& output : member.graph().outputs()) {
        const std::string name = member.prefix + output.value->name();
        if (ensemble_.consumed.contains(output.value)) {
          hidden[name] = output.value;
        } else {
          shown.insert(name);
        }
      }
    }
    const bool follows_split = ensemble_.split && !call_.Has("outputs");
    for (const std::string& name : follows_split ? ensemble_.split.value().outputs : call_.Strings("outputs")) {
      if (!shown.contains(name) && hidden.contains(name)) ensemble_.consumed.erase(hidden[name]);
    }
  }

  Ensemble& ensemble_;
  Call& call_;
  Ends inputs_;
  Ends outputs_;
  std::vector<bool> linked_;  // By member: whether it is connected, or shares an input with an earlier one.
  std::vector<std::string> connected_;
  std::map<size_t, std::unique_ptr<Shapes>> shapes_;
};

}  // namespace

void ConnectMembers(Ensemble& ensemble, bool side_by_side) { Connector(ensemble).Connect(side_by_side); }

}  // namespace onnxsmith
