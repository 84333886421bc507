# The names and types of ONNX's fields, for the JSON and protobuf text forms.
set(field_tables ${PROJECT_BINARY_DIR}/generated/field_tables.cpp)
set(field_tables_script ${PROJECT_SOURCE_DIR}/scripts/field-tables.mjs)
set(field_tables_proto ${ONNXSMITH_TOOLCHAIN}/include/onnx/onnx-ml.proto)
add_custom_command(OUTPUT ${field_tables} COMMAND node ${field_tables_script} ${field_tables_proto} ${field_tables}
                   DEPENDS ${field_tables_script} ${field_tables_proto} VERBATIM)
target_sources(onnxsmith_core PRIVATE ${field_tables})
