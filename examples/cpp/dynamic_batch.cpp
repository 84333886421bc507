// Makes a model's batch size dynamic: dynamic_batch IN.onnx OUT.onnx
#include <iostream>

#include "editor/editor.h"
#include "native/files.h"
#include "native/saving.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: dynamic_batch IN.onnx OUT.onnx\n";
    return 2;
  }
  try {
    onnxsmith::Editor editor(onnxsmith::OpenModelFile(argv[1]));
    const auto recipe = onnxsmith::Json::parse(R"({"version": 1, "steps": [{"op": "setDim", "axis": 0, "dim": "N"}]})");
    std::cout << editor.Apply(recipe).dump(2) << '\n';
    onnxsmith::SaveModel(editor, argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
