# What every file that includes a third-party header is compiled with. `built` holds the generated headers.
function(third_party_usage_flags result built)
  set(flags -DONNX_ML=1 -DONNX_NAMESPACE=onnx -DONNX_USE_LITE_PROTO=1 -D__ONNX_NO_DOC_STRINGS -DNDEBUG
      -DJSON_USE_IMPLICIT_CONVERSIONS=0 -ffunction-sections -fdata-sections
      -isystem${built}/generated -isystem${ONNXSMITH_TOOLCHAIN}/include -isystem${ONNXSMITH_TOOLCHAIN}/protobuf/src
      -isystem${ONNXSMITH_TOOLCHAIN}/googletest/googletest/include)
  if(EMSCRIPTEN)
    list(APPEND flags -fwasm-exceptions -msimd128)
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()
