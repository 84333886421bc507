# With onnxsmith installed in PREFIX (see docs/building.md):
#   cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/example
# Without it, the checkout around this folder is built too.
cmake_minimum_required(VERSION 3.24)
project(dynamic_batch LANGUAGES CXX)

find_package(onnxsmith QUIET)
if(NOT TARGET onnxsmith::onnxsmith)
  add_subdirectory(../.. onnxsmith)
endif()

add_executable(dynamic_batch dynamic_batch.cpp)
target_link_libraries(dynamic_batch PRIVATE onnxsmith::onnxsmith)
