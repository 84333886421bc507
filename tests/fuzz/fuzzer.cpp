// libFuzzer targets for every parser of ours; ONNXSMITH_FUZZ names one. A refusal is fine. A crash, a sanitizer's
// report, an internal error or an undo that does not restore the bytes is a finding.
#include <cstdlib>
#include <map>

#include "editor/editor.h"
#include "mutate_model.h"
#include "operation/parameter.h"
#include "support/base64.h"
#include "tensor/npy.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kMostSavedBytes = 1 << 20;

void Tolerate(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == Code::kInternal) throw;
  }
}

// Empty if the model cannot be saved, or stands for more data than is worth computing.
std::string SavedOrEmpty(Editor& editor) {
  std::string bytes;
  Tolerate([&] {
    const PlannedFile file = editor.PlanSave({})[0];
    if (file.size() <= kMostSavedBytes) bytes = file.ReadAll();
  });
  return bytes;
}

void ApplyAndUndo(Editor& editor, const Json& recipe) {
  const std::string before = SavedOrEmpty(editor);
  Tolerate([&] { editor.Apply(recipe); });
  const std::string after = SavedOrEmpty(editor);
  if (!after.empty()) Tolerate([&] { OpenModel(MemorySource(after), "saved.onnx"); });
  editor.Undo();
  if (SavedOrEmpty(editor) != before) std::abort();
}

void Exercise(OpenedModel opened) {
  Editor editor(std::move(opened));
  Tolerate([&] { editor.Query("info", Json::object()); });
  for (const char* name : {"simplify", "setDim"}) {
    ApplyAndUndo(editor, Json::object({{"version", 1}, {"steps", Json::array({Json::object({{"op", name}})})}}));
  }
}

void FuzzModel(const std::string& bytes) { Exercise(OpenModel(MemorySource(bytes), "fuzz.onnx")); }

void FuzzJson(const std::string& bytes) {
  if (Trim(bytes).starts_with('{')) Exercise(OpenModel(MemorySource(bytes), "fuzz.json"));
}

void FuzzGraphDef(const std::string& bytes) {
  const Surroundings surroundings = {.files = {{"fuzz.pb", MemorySource(bytes)}}};
  QueryResult converted = RunUtility("fromTensorFlow", Json::object({{"file", "fuzz.pb"}}), surroundings);
  Exercise({.model = std::move(converted.produced.at(0).model)});
}

void FuzzRecipe(const std::string& bytes) {
  static const SourcePtr kModel = MemorySource(R"(<ir_version: 9, opset_import: ["": 18]>
    g (float[1,2,2] x, bool flag) => (float[1,4] y) <float[2,2] w = {1,2,3,4}, int64[2] s = {1,4}> {
      ["product"] a = MatMul(x, w)
      ["relu"] b = Relu(a)
      ["flat"] c = Reshape(b, s)
      ["choose"] y = If(flag) <then_branch = t () => (float[1,4] p) { p = Abs(c) }, else_branch = e () => (float[1,4] q) { q = Neg(c) }>
    })");
  const Json recipe = ParseJson(bytes, Code::kBadRecipe, "the recipe");
  Editor editor(OpenModel(kModel, "fuzz.onnxtxt"));
  ApplyAndUndo(editor, recipe);
}

void FuzzValues(const std::string& text) {
  for (const ElementTraits& traits : AllElementTypes())
    Tolerate([&] { TensorToJson(TensorFromValues(text, traits.type)); });
  for (int kind = 0; kind <= static_cast<int>(Kind::kAnything); ++kind)
    Tolerate([&] { Normalize(static_cast<Kind>(kind), text); });
  Tolerate([&] { DecodeBase64(text); });
  NaturalElementType(text);
}

void FuzzNpy(const std::string& bytes) {
  const Tensor tensor = ReadNpy(MemorySource(bytes));
  ElementsToJson(tensor, 0, static_cast<size_t>(std::min(tensor.element_count(), kMostSavedBytes)));
  NpyHeader(tensor);
}

std::string_view TargetName() {
  const char* name = std::getenv("ONNXSMITH_FUZZ");
  return name != nullptr ? name : "model";
}

}  // namespace
}  // namespace onnxsmith

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  onnx::ModelProto model;
  if (onnxsmith::TargetName() == "model" && seed % 4 != 0 && model.ParseFromArray(data, static_cast<int>(size))) {
    onnxsmith::ModelMutator(seed).Mutate(*model.mutable_graph());
    if (model.SerializeToArray(data, static_cast<int>(most))) return model.ByteSizeLong();
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsmith;
  static const auto kTarget =
      std::map<std::string_view, void (*)(const std::string&)>{{"model", FuzzModel},       {"json", FuzzJson},
                                                               {"graphdef", FuzzGraphDef}, {"recipe", FuzzRecipe},
                                                               {"values", FuzzValues},     {"npy", FuzzNpy}}
          .at(TargetName());
  Tolerate([&] { kTarget(std::string(data, data + size)); });
  return 0;
}
