cmake_minimum_required(VERSION 3.24)
project(onnxsmith LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT ONNXSMITH_TOOLCHAIN)
  execute_process(COMMAND node ${PROJECT_SOURCE_DIR}/scripts/setup.mjs OUTPUT_VARIABLE ONNXSMITH_TOOLCHAIN
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
set(ONNXSMITH_PROTOC ${ONNXSMITH_TOOLCHAIN}/generators/bin/protoc)

include(cmake/ThirdPartyFlags.cmake)
if(ONNXSMITH_THIRD_PARTY_ONLY)
  include(cmake/ThirdPartySources.cmake)
  return()
endif()
include(cmake/Dependencies.cmake)
