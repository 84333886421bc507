// The native build as a whole process: `bench_native info IN` or `bench_native apply IN OUT --recipe FILE`.
#include <iostream>

#include "editor/editor.h"
#include "native/files.h"

int main(int argc, char** argv) {
  using namespace onnxsmith;
  if (argc != 3 && argc != 6) return 2;
  try {
    Editor editor(OpenModelFile(argv[2]));
    if (argc == 3) {
      std::cout << DumpJson(editor.Query(argv[1], Json::object()).result) << '\n';
      return 0;
    }
    editor.Apply(ParseJson(WholeOf(OpenFile(argv[5])).ReadAll(), Code::kBadRecipe, "the recipe"));
    WriteNewFiles(editor.PlanSave({}), argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
