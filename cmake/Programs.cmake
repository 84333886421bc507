# The wasm module, the tests, the fuzzer and the native programs.

function(add_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE ${build_flags} ${warnings})
  target_link_libraries(${name} PRIVATE onnxsmith)
endfunction()

if(EMSCRIPTEN)
  add_link_options(-fwasm-exceptions -msimd128 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB -Wno-version-check)
  # The glue names no environment's API: the package's hosts hand it a compiled module.
  set(module_flags -lembind --no-entry -sMODULARIZE -sEXPORT_ES6 -sDYNAMIC_EXECUTION=0 -sFILESYSTEM=0 -sENVIRONMENT=web
      -sINCOMING_MODULE_JS_API=instantiateWasm,locateFile,printErr -sINITIAL_HEAP=4MB)
  add_program(core wasm/bindings.cpp)
  # Mangled names stay in, for scripts/lib/split.mjs.
  target_link_options(core PRIVATE ${module_flags} -Oz --profiling-funcs -Wl,--no-demangle)
  # Engines optimise a whole function once one loop in it is hot, at a cost that grows faster than its size.
  target_link_options(core PRIVATE -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=80)
  # The same objects without wasm-opt, which takes most of a rebuild's time.
  add_program(core_quick wasm/bindings.cpp)
  target_link_options(core_quick PRIVATE ${module_flags} -O1 --profiling-funcs)
else()
  file(GLOB program_sources CONFIGURE_DEPENDS native/program/*.cpp)
  add_program(onnxsmith-native ${program_sources})
  set_target_properties(onnxsmith-native PROPERTIES EXCLUDE_FROM_ALL OFF UNITY_BUILD ON)
  target_compile_definitions(onnxsmith-native PRIVATE ONNXSMITH_VERSION="${version}")
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT ONNXSMITH_SANITIZE)
    # It then runs on machines that do not have the toolchain's libraries.
    target_link_options(onnxsmith-native PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
  endif()
endif()

if(ONNXSMITH_SANITIZE)
  add_program(fuzzer tests/fuzz/fuzzer.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/core/*.cpp)
add_program(core_tests ${tests})
shared_precompiled_header(precompiled_tests ${build_flags} -O0 -DONNXSMITH_PRECOMPILE_GTEST)
target_compile_options(core_tests PRIVATE -O0 -DONNXSMITH_PRECOMPILE_GTEST)
set_source_files_properties(${tests} PROPERTIES COMPILE_OPTIONS "${precompiled_tests}")
target_include_directories(core_tests PRIVATE tests/core)
target_link_libraries(core_tests PRIVATE onnxsmith_gtest)
if(EMSCRIPTEN)
  target_link_options(core_tests PRIVATE -O1 -sNODERAWFS -sEXIT_RUNTIME -sENVIRONMENT=node)
  set_target_properties(core_tests PROPERTIES SUFFIX .cjs)
endif()
