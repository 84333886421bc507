#include "editor/recipe.h"

#include <utility>

#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr int kRecipeVersion = 1;

Step ReadStep(const Json& step) {
  if (!step.is_object() || !step.contains("op") || !step["op"].is_string()) {
    Refuse(Code::kBadRecipe, R"(A step is an object with an "op", such as {"op": "clean"}.)");
  }
  const Operation& operation = FindOperation(step["op"].get_ref<const std::string&>());
  if (operation.kind != OperationKind::kEdit)
    Refuse(Code::kBadRecipe, operation.name, " does not edit a model, so it cannot be a step.");
  Json arguments = step;
  arguments.erase("op");
  return {&operation, NormalizeArguments(operation.name, operation.parameters, arguments)};
}

}  // namespace

void RefuseAtStep(const Error& error, size_t index, size_t count) {
  const std::string place = count > 1 ? Text("Step ", index + 1, " of ", count, ": ") : "";
  throw Error(error.code(), place + error.what(), std::string(error.details()));
}

std::vector<Step> ReadRecipe(const Json& recipe) {
  if (!recipe.is_object() || !recipe.contains("steps") || !recipe["steps"].is_array() || !recipe.contains("version")) {
    Refuse(Code::kBadRecipe,
           R"(A recipe has a version and a list of steps: {"version": 1, "steps": [{"op": "clean"}]}.)");
  }
  if (AsInteger(recipe["version"]) != kRecipeVersion) {
    Refuse(Code::kBadRecipe, "This recipe has version ", Printable(DumpJson(recipe["version"])),
           ", and this release reads version ", kRecipeVersion, ".");
  }
  for (auto entry = recipe.begin(); entry != recipe.end(); ++entry) {
    if (entry.key() != "version" && entry.key() != "steps" && entry.key() != "$schema") {
      Refuse(Code::kBadRecipe, "A recipe has no key ", Quoted(entry.key()), ": only version, steps and $schema.");
    }
  }
  std::vector<Step> steps;
  for (const Json& step : recipe["steps"]) {
    try {
      steps.push_back(ReadStep(step));
    } catch (const Error& error) {
      RefuseAtStep(error, steps.size(), recipe["steps"].size());
    }
  }
  return steps;
}

Json StepsToJson(std::span<const Step> steps) {
  Json list = Json::array();
  for (const Step& step : steps) {
    Json item = Json::object({{"op", step.operation->name}});
    item.update(step.arguments);
    list.push_back(std::move(item));
  }
  return list;
}

Json RecipeToJson(std::span<const Step> steps) {
  return Json::object({{"version", kRecipeVersion}, {"steps", StepsToJson(steps)}});
}

Json AttachmentsOf(std::span<const Step> steps) {
  Json attachments = Json::array();
  for (const Step& step : steps) {
    for (const Parameter& parameter : step.operation->parameters) {
      const Kind kind = parameter.kind;
      const auto given = step.arguments.find(parameter.name);
      if (given == step.arguments.end() || (kind != Kind::kFile && kind != Kind::kModel && kind != Kind::kModels))
        continue;
      for (Json reference : kind == Kind::kModels ? *given : Json::array({*given})) {
        reference["isModel"] = kind != Kind::kFile;
        attachments.push_back(std::move(reference));
      }
    }
  }
  return attachments;
}

}  // namespace onnxsmith
