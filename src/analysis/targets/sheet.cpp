#include "analysis/targets/sheet.h"

#include <algorithm>
#include <set>

#include "operators/traits.h"
#include "support/digits.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

struct SheetFile {
  std::string_view name;
  std::string_view text;
};

constexpr SheetFile kSheetFiles[] = {
#include "target_sheets.inc"
};

class SheetReader {
 public:
  explicit SheetReader(TargetSheet& sheet) : sheet_(&sheet) {}

  void Read(std::string_view name) {
    const auto* file = std::ranges::find(kSheetFiles, name, &SheetFile::name);
    if (file == std::end(kSheetFiles)) Refuse(Code::kBadArgument, Quoted(name), " is not a target.");
    for (const std::string_view whole : Words(file->text, '\n')) {
      line_ = Trim(whole.substr(0, whole.find('#')));
      const size_t colon = line_.find(": ");
      if (colon != std::string_view::npos) {
        ReadSetting(line_.substr(0, colon), Trim(line_.substr(colon + 1)));
      } else if (!line_.empty()) {
        ReadKernel();
      }
    }
    sheet_->name = file->name;
  }

 private:
  [[noreturn]] void Fail() const { Refuse(Code::kInternal, "A target's file has the bad line ", Quoted(line_), "."); }

  int64_t Number(std::string_view text) const {
    const auto number = ParseDigits<int64_t>(text);
    if (!number) Fail();
    return *number;
  }

  // "7", "7-12" or "7-".
  void ReadRange(std::string_view text, int64_t& first, int64_t& last) const {
    const size_t dash = text.find('-');
    first = Number(text.substr(0, dash));
    if (!text.ends_with('-')) last = Number(text.substr(dash + 1));
  }

  std::vector<ElementType> Types(std::string_view list) const {
    std::vector<ElementType> types;
    for (const std::string_view word : Words(list, ',')) {
      const auto named = sets_.find(word);
      if (named == sets_.end()) types.push_back(ParseElementType(word));
      if (named != sets_.end()) types.insert(types.end(), named->second.begin(), named->second.end());
    }
    return types;
  }

  void ReadSetting(std::string_view key, std::string_view value) {
    TargetSheet& sheet = *sheet_;
    if (key == "like") return SheetReader(sheet).Read(value);
    if (key == "opsets") return ReadRange(value, sheet.oldest_opset, sheet.newest_opset);
    for (const auto& [name, field] : {std::pair{"title", &sheet.title}, {"source", &sheet.source}}) {
      if (key == name) return void(*field = value);
    }
    for (const auto& [name, field] : {std::pair{"tried", &sheet.tried},
                                      {"falls back", &sheet.falls_back},
                                      {"widens float16", &sheet.widens_float16},
                                      {"static shapes", &sheet.needs_static_shapes}}) {
      if (key == name) return void(*field = value == "yes");
    }
    for (const auto& [name, field] :
         {std::pair{"ir version", &sheet.newest_ir_version}, {"rank", &sheet.max_rank}, {"size", &sheet.max_size}}) {
      if (key == name) return void(*field = Number(value));
    }
    if (key == "lacks types") {
      sheet.lacking_types = Types(value);
    } else if (key == "lacks port types") {
      sheet.lacking_port_types = Types(value);
    } else if (key.starts_with("set ")) {
      sets_[key.substr(4)] = Types(value);
    } else {
      Fail();
    }
  }

  Demand ReadDemand(std::string_view word) const {
    using enum Demand::Kind;
    const size_t mark = word.find_first_of("=.");
    if (mark == std::string_view::npos) Fail();
    const std::string_view place = word.substr(0, mark);
    const std::string_view rest = word.substr(mark);
    Demand demand{.kind = rest == ".absent"            ? kAbsent
                          : rest == ".constant"        ? kConstant
                          : rest == ".per_head"        ? kPerHead
                          : rest.starts_with(".rank=") ? kRank
                                                       : kValue};
    if (demand.kind == kValue && !rest.starts_with('=')) Fail();
    if (demand.kind == kRank || demand.kind == kValue) demand.values = Words(rest.substr(rest.find('=') + 1), ',');
    if (place.starts_with('@')) {
      demand.place = Demand::Place::kAttribute;
      demand.attribute = place.substr(1);
      return demand;
    }
    demand.place = place.starts_with("in") ? Demand::Place::kInput : Demand::Place::kOutput;
    demand.index = static_cast<size_t>(Number(place.substr(place.starts_with("in") ? 2 : 3)));
    if (demand.kind == kValue) {
      demand.kind = kType;
      demand.types = Types(rest.substr(1));
    }
    return demand;
  }

  // "Names | versions and demands | unchecked demands". The first line of an operator replaces what `like` brought.
  void ReadKernel() {
    const size_t bar = std::min(line_.find('|'), line_.size());
    Kernel kernel;
    std::vector<Demand>* demands = &kernel.demands;
    for (const std::string_view word : Words(Trim(line_.substr(std::min(bar + 1, line_.size()))))) {
      if (word == "|") {
        demands = &kernel.unchecked;
      } else if (word.starts_with("opset<=")) {
        kernel.last_opset = Number(word.substr(7));
      } else if (!word.empty() && word[0] >= '0' && word[0] <= '9') {
        ReadRange(word, kernel.first, kernel.last);
      } else if (!word.empty()) {
        demands->push_back(ReadDemand(word));
      }
    }
    for (const std::string_view name : Words(Trim(line_.substr(0, bar)))) {
      if (seen_.insert(name).second) sheet_->kernels.erase(name);
      sheet_->kernels[name].push_back(kernel);
    }
  }

  TargetSheet* sheet_;
  std::string_view line_;
  std::map<std::string_view, std::vector<ElementType>> sets_;
  std::set<std::string_view> seen_;
};

}  // namespace

std::shared_ptr<const TargetSheet> ReadTargetSheet(std::string_view name) {
  auto sheet = std::make_shared<TargetSheet>();
  SheetReader(*sheet).Read(name);
  return sheet;
}

}  // namespace onnxsmith
