# cmake -S examples/cpp -B build/example && cmake --build build/example
cmake_minimum_required(VERSION 3.24)
project(dynamic_batch LANGUAGES CXX)

if(NOT TARGET onnxsmith::onnxsmith)
  add_subdirectory(../.. onnxsmith)
endif()

add_executable(dynamic_batch dynamic_batch.cpp)
target_link_libraries(dynamic_batch PRIVATE onnxsmith::onnxsmith)
