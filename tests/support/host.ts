/** Whether the package talks to the native build in place of the wasm. docs/building.md lists each test that asks. */
export const onNativeHost = Boolean(process.env.ONNXSMITH_NATIVE);
