# The targets onnxsmith_onnx and onnxsmith_gtest. They are built beside the toolchain, keyed by compiler and flags, so
# that every clone shares them.

file(SHA256 ${CMAKE_CURRENT_LIST_DIR}/ThirdPartySources.cmake sources_hash)
file(SHA256 ${CMAKE_CURRENT_LIST_DIR}/ThirdPartyFlags.cmake flags_hash)
string(SHA256 key "${sources_hash}${flags_hash}${CMAKE_CXX_COMPILER_ID}${CMAKE_CXX_COMPILER_VERSION}")
string(SUBSTRING ${key} 0 10 key)
set(ONNXSMITH_BUILT ${ONNXSMITH_TOOLCHAIN}/built-${CMAKE_SYSTEM_NAME}-${key})

file(LOCK ${ONNXSMITH_BUILT}.lock)
if(NOT EXISTS ${ONNXSMITH_BUILT}/.complete)
  message(STATUS "Compiling ONNX, protobuf-lite and GoogleTest; this happens once and takes some minutes")
  if(CMAKE_TOOLCHAIN_FILE)
    set(compiler -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE})
  else()
    set(compiler -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
  endif()
  execute_process(COMMAND ${CMAKE_COMMAND} --fresh -S ${PROJECT_SOURCE_DIR} -B ${ONNXSMITH_BUILT} -G Ninja ${compiler}
                          -DCMAKE_MAKE_PROGRAM=${ONNXSMITH_TOOLCHAIN}/tools/bin/ninja -DCMAKE_BUILD_TYPE=None
                          -DONNXSMITH_TOOLCHAIN=${ONNXSMITH_TOOLCHAIN} -DONNXSMITH_THIRD_PARTY_ONLY=ON
                  COMMAND_ERROR_IS_FATAL ANY)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${ONNXSMITH_BUILT} -j ${cores} COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${ONNXSMITH_BUILT}/.complete)
endif()
file(LOCK ${ONNXSMITH_BUILT}.lock RELEASE)

third_party_usage_flags(ONNXSMITH_USAGE_FLAGS ${ONNXSMITH_BUILT})
foreach(library onnx gtest)
  add_library(onnxsmith_${library} STATIC IMPORTED GLOBAL)
  set_target_properties(onnxsmith_${library} PROPERTIES IMPORTED_LOCATION ${ONNXSMITH_BUILT}/lib${library}.a
                                                        INTERFACE_COMPILE_OPTIONS "${ONNXSMITH_USAGE_FLAGS}")
endforeach()
