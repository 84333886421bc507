#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "editor/editor.h"
#include "editor/reply.h"
#include "support/progress.h"

namespace onnxsmith {

// The host numbers its files, and reads them on request.
struct Host {
  std::function<void(int source, uint64_t offset, std::span<char> out)> read;
  std::function<void(std::string_view bytes)> write;
  ProgressListener progress;
};

// Serves one model to a host through JSON requests. ts/core/protocol.ts describes them.
class Service {
 public:
  explicit Service(Host host) : host_(std::move(host)) {}

  // Never throws: a failure is a reply too.
  Reply Handle(std::string_view request_text);

 private:
  Json Dispatch(const Json& request);
  Editor& editor() const;
  SourcePtr SourceFor(const Json& source);
  void BindData(const OpenedModel& opened, const Json& data);
  Surroundings SurroundingsFor(const Json& request);
  Json Open(const Json& request);
  Json Plan(const SaveOptions& options);
  Json DescribeOutcome(QueryResult outcome);
  Json DescribePlan(const std::vector<PlannedFile>& files);

  Host host_;
  std::unique_ptr<Editor> editor_;
  std::map<int, SourcePtr> sources_;
  // The ranges of the latest plans that only the core can read.
  std::vector<ByteRange> computed_;
};

}  // namespace onnxsmith
