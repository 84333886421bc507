#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "support/error.h"
#include "support/json.h"

namespace onnxsmith {

struct Operation;

// What the host lends to a call: the files and models that its arguments name, and a place for long output.
struct Surroundings {
  std::map<std::string, SourcePtr> files;
  std::map<std::string, std::shared_ptr<Model>> models;
  std::function<void(std::string_view bytes)> write;
};

struct ProducedModel {
  std::string name;  // A file name such as "part-1.onnx".
  std::unique_ptr<Model> model;
};

// One run of an operation: its checked arguments going in, its report coming out.
class Call {
 public:
  // `arguments` are in normal form. `model` is null for a utility.
  Call(const Operation& operation, Json arguments, Model* model, const Surroundings& surroundings);

  Model& model() const { return *model_; }

  // Whether it was given or has a default. The getters below refuse when this is false; those for lists give none.
  bool Has(std::string_view name) const;
  const Json& Argument(std::string_view name) const;
  bool Boolean(std::string_view name) const;
  int64_t Integer(std::string_view name) const;
  double Number(std::string_view name) const;
  std::string String(std::string_view name) const;
  std::vector<int64_t> Integers(std::string_view name) const;
  std::vector<std::string> Strings(std::string_view name) const;
  ElementType Type(std::string_view name) const;

  // These look within the argument called "scope", where the operation declares one and the user gave it.
  Value& GetValue(std::string_view name) const;
  std::vector<Value*> GetValues(std::string_view name) const;
  Node& GetNode(std::string_view name) const;
  // Each node once.
  std::vector<Node*> GetNodes(std::string_view name) const;
  // Null if the user gave no scope.
  Graph* GivenScope() const;
  Graph& ScopeOrMain() const;

  SourcePtr GetFile(std::string_view name) const;
  // Private copies, which the operation may change freely.
  std::unique_ptr<Model> GetModel(std::string_view name) const;
  std::vector<std::unique_ptr<Model>> GetModels(std::string_view name) const;

  // Adds a sentence to an edit's report of what changed.
  template <typename... Pieces>
  void Note(const Pieces&... pieces) {
    changes_.push_back(Text(pieces...));
  }
  // Adds something that the user should know, though it is no failure.
  template <typename... Pieces>
  void Warn(const Pieces&... pieces) {
    warnings_.push_back(Text(pieces...));
  }
  // Starts as an empty object. Integers beyond 2^53 reach JavaScript as bigint, and see TypedArray. A command prints a
  // string under the key "text" in place of the JSON.
  Json& result() { return result_; }
  // Streams output that may be too long to hold.
  void Write(std::string_view bytes) const;
  void Produce(std::string name, std::unique_ptr<Model> model);

  const std::vector<std::string>& changes() const { return changes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  std::vector<ProducedModel> TakeProduced() { return std::move(produced_); }

 private:
  std::unique_ptr<Model> AttachedModel(const Json& reference) const;

  Json arguments_;
  Model* model_;
  const Surroundings* surroundings_;
  Json result_ = Json::object();
  std::vector<std::string> changes_;
  std::vector<std::string> warnings_;
  std::vector<ProducedModel> produced_;
};

// Reaches JavaScript as the typed array for `type`: Uint16Array of bits for 16-bit floats, Uint8Array for bool and
// narrower types, interleaved floats for complex.
Json TypedArray(ElementType type, std::string_view bytes);

// `{dtype, shape, data}`, the API's TensorData: `data` is a TypedArray, or an array of strings.
Json TensorData(const Tensor& tensor);

}  // namespace onnxsmith
