// Where the old numbers allow several readings.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/node.h"

namespace onnxsmith::tracing {

// What happens if more than one reading fits the rest of the graph.
enum class Doubt : uint8_t {
  kNone,  // The first is right.
  kWarn,  // The first is very likely right, and is taken with a warning.
  kAsk,
};

struct Reading {
  std::string becomes;
  std::string meaning;
  bool keeps = false;
  // Tried only if nothing else fits, and never taken without an answer.
  bool daring = false;
  bool changes_results = false;
};

struct Choice {
  std::string topic;    // One word, which no other choice of the node has.
  std::string number;   // As the model has it.
  std::string subject;  // Follows the node's description: "divides by 16".
  Doubt doubt = Doubt::kAsk;
  // False if every reading gives the same shapes, so that all fit if one does.
  bool shapes = true;
  std::vector<Reading> readings;  // The likeliest comes first.

  // "keep", "interpolate", "follow", "follow-2", ...
  std::string AnswerFor(size_t option) const;
  // No answer for all selects a reading that changes results, or a daring one in the place of a likelier.
  bool NeedsOwnAnswer(size_t option) const {
    return readings[option].changes_results || (readings[option].daring && option > 0);
  }
};

// With a capital, as a node without a name is described as "the Mul node that ...".
std::string AsSentence(std::string text);

// The key by which a user answers.
std::string QuestionId(const Node& node, const std::string& topic);

struct Answers {
  std::string for_all;  // "follow", "keep" or empty.
  std::map<std::string, std::string> by_id;

  // Whether `for_all` asks for this reading.
  bool Cover(const Reading& reading) const {
    return !reading.changes_results && for_all == (reading.keeps ? "keep" : "follow");
  }
};

// A choice, with those of its readings that fit. The first of them was taken.
struct OpenChoice {
  const Node* node;
  Choice choice;
  std::vector<size_t> options;
};

// Throws NEEDS_ANSWER with the details of ts/results/sizes.ts. Nodes from `first_inlined` on are not the user's.
[[noreturn]] void AskQuestions(const std::string& opening, const std::vector<OpenChoice>& questions,
                               size_t first_inlined);
// The warning for a reading that was taken though others fit.
std::string DescribeGuess(const OpenChoice& guess);

}  // namespace onnxsmith::tracing
