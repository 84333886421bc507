// The Embind glue: converts between JavaScript values and editor/service.h.
#include <emscripten/bind.h>
#include <emscripten/val.h>

#include <span>
#include <string>

#include "editor/host_failure.h"
#include "editor/service.h"

namespace onnxsmith {
namespace {

using emscripten::val;

// A view into the heap, valid only until the heap grows.
val ViewOf(const void* data, size_t size) {
  return val(emscripten::typed_memory_view(size, static_cast<const uint8_t*>(data)));
}

// A JavaScript exception would skip C++ destructors, so the host returns its failures as `{code, message}`.
void CheckHostResult(const val& failure) {
  if (!failure.isUndefined()) RefuseForHost(failure["code"].as<std::string>(), failure["message"].as<std::string>());
}

Host HostFrom(const val& host) {
  return {
      .read =
          [host](int source, uint64_t offset, std::span<char> out) {
            CheckHostResult(
                host.call<val>("read", source, static_cast<double>(offset), ViewOf(out.data(), out.size())));
          },
      .write =
          [host](std::string_view bytes) {
            CheckHostResult(host.call<val>("write", ViewOf(bytes.data(), bytes.size())));
          },
      .progress =
          [host](std::string_view activity, double done, double total) {
            host.call<void>("progress", ViewOf(activity.data(), activity.size()), done, total);
          },
  };
}

class Core {
 public:
  explicit Core(const val& host) : service_(HostFrom(host)) {}

  // Gives the reply's JSON and then its buffers, as views that last until the next call.
  val Handle(const std::string& request) {
    reply_ = {};
    reply_ = service_.Handle(request);
    val views = val::array();
    views.call<void>("push", ViewOf(reply_.json.data(), reply_.json.size()));
    for (const std::vector<uint8_t>& buffer : reply_.buffers)
      views.call<void>("push", ViewOf(buffer.data(), buffer.size()));
    return views;
  }

 private:
  Service service_;
  Reply reply_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(onnxsmith) {
  emscripten::class_<Core>("Core").constructor<val>().function("handle", &Core::Handle);
}

}  // namespace onnxsmith
