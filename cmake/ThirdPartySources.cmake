# Compiles protobuf-lite, ONNX and GoogleTest. Dependencies.cmake runs this once for each compiler, in the cache folder.

set(generated ${CMAKE_BINARY_DIR}/generated)
set(schemas onnx-ml onnx-data onnx-operators-ml)
list(TRANSFORM schemas REPLACE ".+" "${generated}/onnx/\\0.pb.cc" OUTPUT_VARIABLE message_sources)
list(TRANSFORM schemas REPLACE ".+" "onnx/\\0.proto" OUTPUT_VARIABLE schema_files)
file(MAKE_DIRECTORY ${generated})
execute_process(COMMAND ${ONNXSMITH_PROTOC} -I . --cpp_out=${generated} ${schema_files}
                WORKING_DIRECTORY ${ONNXSMITH_TOOLCHAIN}/include COMMAND_ERROR_IS_FATAL ANY)

set(protobuf_sources
    any_lite arena arenastring arenaz_sampler extension_set generated_enum_util generated_message_tctable_lite
    generated_message_util implicit_weak_message inlined_string_field map message_lite parse_context repeated_field
    repeated_ptr_field wire_format_lite io/coded_stream io/io_win32 io/strtod io/zero_copy_stream
    io/zero_copy_stream_impl io/zero_copy_stream_impl_lite stubs/bytestream stubs/common stubs/int128 stubs/status
    stubs/statusor stubs/stringpiece stubs/stringprintf stubs/structurally_valid stubs/strutil stubs/time)
list(TRANSFORM protobuf_sources REPLACE ".+" "${ONNXSMITH_TOOLCHAIN}/protobuf/src/google/protobuf/\\0.cc")

file(GLOB_RECURSE onnx_sources ${ONNXSMITH_TOOLCHAIN}/include/onnx/*.cc)
list(FILTER onnx_sources EXCLUDE REGEX "cpp2py_export")

third_party_usage_flags(usage_flags ${CMAKE_BINARY_DIR})
add_compile_options(${usage_flags} -w)

# Parsing and serialising are hot; ONNX's schemas are large and cold.
add_library(onnx STATIC ${protobuf_sources} ${message_sources} ${onnx_sources})
set_source_files_properties(${protobuf_sources} ${message_sources} PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(${onnx_sources} PROPERTIES COMPILE_OPTIONS $<IF:$<BOOL:${EMSCRIPTEN}>,-Oz,-O1>)

set(googletest ${ONNXSMITH_TOOLCHAIN}/googletest)
add_library(gtest STATIC ${googletest}/googletest/src/gtest-all.cc ${googletest}/googletest/src/gtest_main.cc)
target_include_directories(gtest PRIVATE ${googletest}/googletest)
