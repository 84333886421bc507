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
include(cmake/PrecompiledHeader.cmake)

option(ONNXSMITH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(ONNXSMITH_SANITIZE)
  # The fuzzers' coverage hooks are in too, so that one build serves both.
  set(build_flags -O0 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr -fno-sanitize-recover=all
      -gline-tables-only)
  add_link_options(-fsanitize=address,undefined -fuse-ld=lld)
elseif(EMSCRIPTEN)
  set(build_flags -Os)
else()
  set(build_flags -O2)
endif()
set(warnings -Wall -Wextra -Wno-missing-field-initializers)
shared_precompiled_header(precompiled ${build_flags})

# An object library, since nothing refers to an operation's file by name and an archive would drop it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/tensor/*_kernels.cpp)
if(ONNXSMITH_UNITS)  # See scripts/lib/units.mjs.
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/units/*.cpp)
  list(APPEND sources ${kernels})
endif()
add_library(onnxsmith_core OBJECT ${sources})
target_include_directories(onnxsmith_core PUBLIC src PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_features(onnxsmith_core PUBLIC cxx_std_20)
target_compile_options(onnxsmith_core PRIVATE ${build_flags} ${warnings})
target_link_libraries(onnxsmith_core PUBLIC onnxsmith_onnx)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${precompiled}")
if(EMSCRIPTEN)
  # Download size decides for all but the code that every byte or node passes through.
  set(cold_sources ${sources})
  list(FILTER cold_sources EXCLUDE REGEX "/src/(support|tensor|graph|io)/[^/]+$")
  set_property(SOURCE ${cold_sources} APPEND PROPERTY COMPILE_OPTIONS -Oz)
endif()
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O3)

file(GLOB generators CONFIGURE_DEPENDS cmake/generated/*.cmake)
foreach(generator ${generators})
  include(${generator})
endforeach()

# What a C++ program links.
add_library(onnxsmith INTERFACE)
add_library(onnxsmith::onnxsmith ALIAS onnxsmith)
target_link_libraries(onnxsmith INTERFACE onnxsmith_core $<TARGET_OBJECTS:onnxsmith_core> onnxsmith_onnx)
if(NOT EMSCRIPTEN)
  add_library(onnxsmith_files STATIC native/files.cpp)
  target_include_directories(onnxsmith_files PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(onnxsmith_files PRIVATE ${build_flags} ${warnings})
  target_link_libraries(onnxsmith_files PRIVATE onnxsmith_core onnxsmith_onnx)
  target_link_libraries(onnxsmith INTERFACE onnxsmith_files)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Programs.cmake)
endif()
