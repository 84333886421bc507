// Names are handed out in order of right: the result's inputs, its outputs, the names that custom operators look up in
// their subgraphs, and last all others, earlier members first.
#include "compose/constant_nodes.h"
#include "compose/merge/ensemble.h"

namespace onnxsmith {
namespace {

class NamePool {
 public:
  void Add(const std::string& name) { names_.insert(name); }

  // `stem` if no member has it, else `stem_1`, `stem_2`, ...
  std::string Fresh(const std::string& stem) {
    std::string name = stem;
    while (!names_.insert(name).second) name = Text(stem, "_", ++last_suffix_[stem]);
    return name;
  }

 private:
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, uint64_t> last_suffix_;
};

class ValueNamer {
 public:
  explicit ValueNamer(Ensemble& ensemble) : ensemble_(ensemble), call_(ensemble.call) {
    for (const Member& member : ensemble.members) {
      std::vector<Value*>& values = values_.emplace_back();
      for (const Graph* graph : GraphsWithin(member.graph())) {
        for (Value* value : graph->Values()) {
          values.push_back(value);
          pool_.Add(value->name());
          pool_.Add(member.prefix + value->name());
        }
      }
    }
  }

  void Settle() {
    for (const Member& member : ensemble_.members) NameInputs(member);
    for (const Member& member : ensemble_.members) NameOutputs(member);
    for (const Member& member : ensemble_.members) PinFormalNames(member);
    for (size_t index = 0; index < values_.size(); ++index) NameTheRest(ensemble_.members[index], values_[index]);
    for (const std::vector<Value*>& values : values_) Apply(values);
    if (renamed_ > 0) call_.Note("Renamed ", Counted(renamed_, "inner value"), " to keep names apart.");
    if (kept_apart_.empty()) return;
    call_.Note("Kept apart the constants that only shared a name, as ", QuotedList(kept_apart_), ".");
  }

 private:
  // Values of one member that had the same name, in different scopes, may go on having it.
  bool Claim(const Value& value, const std::string& name) {
    const Value& holder = *holders_.emplace(name, &value).first->second;
    if (&holder.graph().model() != &value.graph().model() || holder.name() != value.name()) return false;
    // A broken model may define a name twice in one scope. The two cannot move to a new name together.
    if (&holder != &value && &holder.graph() == &value.graph() && name != value.name()) return false;
    names_[&value] = name;
    return true;
  }

  const std::string& GiveFresh(const Value& value, const std::string& stem) {
    const std::string name = pool_.Fresh(stem);
    holders_.emplace(name, &value);
    return names_[&value] = name;
  }

  void NamePort(const Member& member, const Value& carrier, const std::string& name, std::string_view role) {
    if (Claim(carrier, name)) return;
    call_.Warn("The ", role, " ", Quoted(name), " of ", member.label, " is now ", Quoted(GiveFresh(carrier, name)),
               ", since the result has another input or output of that name.");
  }

  void NameInputs(const Member& member) {
    for (const Value* input : member.graph().FedInputs()) {
      if (!ensemble_.IsBorrowed(*input)) NamePort(member, *input, member.prefix + input->name(), "input");
    }
  }

  // An output that only hands on an earlier value gives its name to that value, if it has none yet.
  void NameOutputs(const Member& member) {
    for (const Port& port : member.graph().outputs()) {
      if (ensemble_.consumed.contains(port.value) || names_.contains(port.value)) continue;
      const std::string name = member.prefix + port.value->name();
      const Value& original = ensemble_.Original(*port.value);
      const auto given = names_.find(&original);
      if (given == names_.end()) {
        NamePort(member, original, name, "output");
        if (&original != port.value) NameBorrowed(*port.value);
      } else if (given->second != name) {
        NamePort(member, *port.value, name, "output");
      } else {
        NameBorrowed(*port.value);
      }
    }
  }

  // Operators such as BeamSearch find their subgraph's inputs and outputs by name.
  void PinFormalNames(const Member& member) {
    for (const Graph* graph : GraphsWithin(member.graph())) {
      if (graph->owner() == nullptr || IsDefaultDomain(graph->owner()->domain())) continue;
      for (const std::vector<Port>* ports : {&graph->inputs(), &graph->outputs()}) {
        for (const Port& port : *ports) {
          if (&port.value->graph() == graph) Pin(member, *port.value);
        }
      }
    }
  }

  void Pin(const Member& member, const Value& value) {
    const Value& holder = *holders_.emplace(value.name(), &value).first->second;
    names_[&value] = value.name();
    const Value* own = member.graph().Resolve(value.name());
    if (value.producer() == nullptr || !holder.graph().is_main() || own != nullptr) return;
    Refuse(Code::kNameTaken, Describe(*value.graph().owner()), " of ", member.label, " needs the name ",
           Quoted(value.name()),
           ", which is an input or output of another model. Rename that one, or give 'prefixes'.");
  }

  void NameTheRest(const Member& member, const std::vector<Value*>& values) {
    const ConstantNodes constants(*member.model);
    const std::string constant_prefix = call_.Has("constantPrefix") ? call_.String("constantPrefix") : "";
    for (Value* value : values) {
      if (names_.contains(value)) continue;
      const std::string name = member.prefix + value->name();
      if (ensemble_.IsBorrowed(*value)) {
        NameBorrowed(*value);
      } else if (Claim(*value, name)) {
        continue;
      } else if (constants.IsConstant(*value)) {
        kept_apart_.push_back(GiveFresh(*value, constant_prefix + name));
      } else {
        GiveFresh(*value, name);
        ++renamed_;
      }
    }
  }

  // Of two inputs that one output feeds, only the first can take its name.
  void NameBorrowed(Value& value) {
    const Value& original = ensemble_.Original(value);
    const auto [first, is_first] = stand_ins_[&value.graph()].emplace(&original, &value);
    if (is_first) {
      const std::string name = names_.at(&original);
      names_[&value] = name;
    } else {
      value.RedirectUses(*first->second);
      GiveFresh(value, value.name());
    }
  }

  // In two steps, since one value may take the name that another leaves.
  void Apply(std::vector<Value*> values) {
    std::erase_if(values, [&](const Value* value) { return names_.at(value) == value->name(); });
    for (Value* value : values) value->Rename(pool_.Fresh("~"));
    for (Value* value : values) value->Rename(names_.at(value));
  }

  Ensemble& ensemble_;
  Call& call_;
  std::vector<std::vector<Value*>> values_;  // By member.
  NamePool pool_;
  std::unordered_map<std::string, const Value*> holders_;
  std::unordered_map<const Value*, std::string> names_;
  // For each member's graph, the value that carries the name of an earlier member's.
  std::unordered_map<const Graph*, std::unordered_map<const Value*, Value*>> stand_ins_;
  std::vector<std::string> kept_apart_;
  size_t renamed_ = 0;
};

// ONNX Runtime refuses a graph in which two nodes have one name.
void SettleNodeNames(const Ensemble& ensemble) {
  std::vector<std::pair<Node*, const Member*>> named;
  NamePool pool;
  for (const Member& member : ensemble.members) {
    for (const Graph* graph : GraphsWithin(member.graph())) {
      for (Node* node : graph->Nodes()) {
        if (node->name().empty() || ensemble.repeated_nodes.contains(node)) continue;
        named.emplace_back(node, &member);
        pool.Add(member.prefix + node->name());
      }
    }
  }
  std::unordered_map<std::string, const Member*> holders;
  for (const auto& [node, member] : named) {
    const std::string name = member->prefix + node->name();
    node->SetName(holders.emplace(name, member).first->second == member ? name : pool.Fresh(name));
  }
}

}  // namespace

void SettleNames(Ensemble& ensemble) {
  ValueNamer(ensemble).Settle();
  SettleNodeNames(ensemble);
}

}  // namespace onnxsmith
