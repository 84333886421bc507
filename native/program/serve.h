// The JSON service over standard input and output, which the package can use in place of the wasm.
//
// A frame is three unsigned 32-bit numbers in the machine's byte order (kind, model, length) and then that many bytes.
// The client numbers its models, and each has a Service of its own. One request runs at a time.
// ts/platform/node/native_core.ts is the client.
#pragma once

#include <cstdint>

namespace onnxsmith {

enum class FrameKind : uint32_t {
  // From the client.
  kRequest = 0,  // The JSON that Service::Handle takes.
  kClose = 1,    // Frees the model.
  kDone = 2,     // Answers kRead with the bytes, and kWrite with nothing.
  kFailed = 3,   // Answers either with `{code, message}`.
  // To the client, while a request runs.
  kRead = 4,      // `{source, offset, length}`.
  kWrite = 5,     // Output of the operation.
  kProgress = 6,  // `{activity, done, total}`.
  kBuffer = 7,    // The next of Reply::buffers.
  kReply = 8,     // Reply::json, which ends the request.
};

// Returns when standard input ends.
void Serve();

}  // namespace onnxsmith
