# `cmake --install`: the program, the library, its headers with those that they include, and the CMake package.
include(CMakePackageConfigHelpers)

add_library(onnxsmith_archive STATIC $<TARGET_OBJECTS:onnxsmith_core> $<TARGET_OBJECTS:onnxsmith_files>)
set_target_properties(onnxsmith_archive PROPERTIES OUTPUT_NAME onnxsmith)

# Folders of our own keep this ONNX and protobuf apart from any that the system has.
set(libraries lib/onnxsmith)
set(headers include/onnxsmith)
install(TARGETS onnxsmith-native RUNTIME DESTINATION bin)
install(TARGETS onnxsmith_archive ARCHIVE DESTINATION ${libraries})
install(FILES ${ONNXSMITH_BUILT}/libonnx.a DESTINATION ${libraries})
install(DIRECTORY src/ native ${PROJECT_BINARY_DIR}/messages/ DESTINATION ${headers} FILES_MATCHING PATTERN *.h
        PATTERN program EXCLUDE)
install(DIRECTORY ${ONNXSMITH_TOOLCHAIN}/include/ ${ONNXSMITH_BUILT}/generated/ ${ONNXSMITH_TOOLCHAIN}/protobuf/src/google
        DESTINATION ${headers}/third_party FILES_MATCHING REGEX "\\.(h|hpp|inc)$" REGEX "/(compiler|testdata|testing)$" EXCLUDE)
install(FILES LICENSE NOTICE DESTINATION share/doc/onnxsmith)
install(FILES ${ONNXSMITH_TOOLCHAIN}/protobuf/LICENSE DESTINATION share/doc/onnxsmith RENAME LICENSE.protobuf)

# The toolchain's libstdc++ is newer than that of most systems, so it comes along for the compilers that need it.
set(libstdcxx_release 0)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dM -E -x c++ -include cstddef /dev/null OUTPUT_VARIABLE macros)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE libstdcxx
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(IS_ABSOLUTE "${libstdcxx}" AND macros MATCHES "_GLIBCXX_RELEASE ([0-9]+)")
  set(libstdcxx_release ${CMAKE_MATCH_1})
  file(REAL_PATH ${libstdcxx} libstdcxx)
  install(FILES ${libstdcxx} DESTINATION ${libraries})
endif()

set(definitions ${ONNXSMITH_USAGE_FLAGS})
list(FILTER definitions INCLUDE REGEX "^-D")
list(TRANSFORM definitions REPLACE "^-D" "")
set(package lib/cmake/onnxsmith)
configure_package_config_file(cmake/onnxsmithConfig.cmake.in onnxsmithConfig.cmake INSTALL_DESTINATION ${package}
                              PATH_VARS libraries headers)
write_basic_package_version_file(onnxsmithConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/onnxsmithConfig.cmake ${PROJECT_BINARY_DIR}/onnxsmithConfigVersion.cmake
        DESTINATION ${package})
