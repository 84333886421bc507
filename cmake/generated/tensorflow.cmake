# The classes for src/tensorflow/graph_def.proto.
set(graph_def ${CMAKE_BINARY_DIR}/messages/tensorflow/graph_def.pb)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/messages)
add_custom_command(OUTPUT ${graph_def}.cc ${graph_def}.h
                   COMMAND ${ONNXSMITH_PROTOC} -I . --cpp_out=${CMAKE_BINARY_DIR}/messages tensorflow/graph_def.proto
                   DEPENDS ${PROJECT_SOURCE_DIR}/src/tensorflow/graph_def.proto
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src)
target_sources(onnxsmith_core PRIVATE ${graph_def}.cc ${graph_def}.h)
target_include_directories(onnxsmith_core SYSTEM PUBLIC ${CMAKE_BINARY_DIR}/messages)
set_property(SOURCE ${graph_def}.cc APPEND PROPERTY COMPILE_OPTIONS -w)
