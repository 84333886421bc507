#include "native/program/serve.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <optional>

#include "editor/host_failure.h"
#include "editor/service.h"

namespace onnxsmith {
namespace {

struct ClientFrame {
  FrameKind kind;
  uint32_t model;
  std::string bytes;
};

// Nothing once the client has gone.
std::optional<ClientFrame> Receive() {
  std::array<uint32_t, 3> head = {};
  if (std::fread(head.data(), sizeof head, 1, stdin) != 1) return std::nullopt;
  const auto [kind, model, length] = head;
  if (kind > static_cast<uint32_t>(FrameKind::kFailed))
    Refuse(Code::kBadArgument, "serve takes the package's requests, and this input is something else.");
  ClientFrame frame = {static_cast<FrameKind>(kind), model, std::string(length, '\0')};
  if (std::fread(frame.bytes.data(), 1, length, stdin) != length) return std::nullopt;
  return frame;
}

// A write fails only if the client has gone, which the next Receive finds.
void Send(FrameKind kind, std::string_view bytes) {
  if (bytes.size() > UINT32_MAX) Refuse(Code::kLimit, "The answer has over 4 GiB.");
  const std::array<uint32_t, 3> head = {static_cast<uint32_t>(kind), 0, static_cast<uint32_t>(bytes.size())};
  std::fwrite(head.data(), sizeof head, 1, stdout);
  if (!bytes.empty()) std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  std::fflush(stdout);
}

std::string Ask(FrameKind kind, std::string_view bytes) {
  Send(kind, bytes);
  std::optional<ClientFrame> answer = Receive();
  if (!answer) Refuse(Code::kIo, "The client has gone.");
  if (answer->kind == FrameKind::kDone) return std::move(answer->bytes);
  const Json failure = ParseJson(answer->bytes, Code::kInternal, "the client's answer");
  RefuseForHost(failure.at("code").get<std::string>(), failure.at("message").get<std::string>());
}

void ReadFromClient(int source, uint64_t offset, std::span<char> out) {
  const Json range = Json::object({{"source", source}, {"offset", offset}, {"length", out.size()}});
  const std::string bytes = Ask(FrameKind::kRead, DumpJson(range));
  if (bytes.size() != out.size()) Refuse(Code::kIo, "The client sent ", bytes.size(), " bytes for ", out.size(), ".");
  std::ranges::copy(bytes, out.begin());
}

}  // namespace

void Serve() {
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_progress;
  const Host client = {
      .read = ReadFromClient,
      .write = [](std::string_view bytes) { Ask(FrameKind::kWrite, bytes); },
      .progress =
          [&](std::string_view activity, double done, double total) {
            if (Clock::now() - last_progress < std::chrono::milliseconds(100)) return;
            last_progress = Clock::now();
            Send(FrameKind::kProgress,
                 DumpJson(Json::object({{"activity", activity}, {"done", done}, {"total", total}})));
          },
  };
  std::map<uint32_t, Service> services;
  while (const std::optional<ClientFrame> frame = Receive()) {
    if (frame->kind == FrameKind::kClose) {
      services.erase(frame->model);
      continue;
    }
    last_progress = Clock::now();
    const Reply reply = services.try_emplace(frame->model, client).first->second.Handle(frame->bytes);
    for (const std::vector<uint8_t>& buffer : reply.buffers)
      Send(FrameKind::kBuffer, {reinterpret_cast<const char*>(buffer.data()), buffer.size()});
    Send(FrameKind::kReply, reply.json);
  }
}

}  // namespace onnxsmith
