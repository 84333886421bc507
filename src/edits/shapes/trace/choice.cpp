#include "edits/shapes/trace/choice.h"

#include <algorithm>

#include "support/error.h"
#include "support/json.h"

namespace onnxsmith::tracing {
namespace {

constexpr size_t kMostListedQuestions = 8;

std::string QuestionText(const OpenChoice& question) {
  return AsSentence(Text(Describe(*question.node), ' ', question.choice.subject, '.'));
}

Json QuestionJson(const OpenChoice& question, size_t first_inlined) {
  const Node& node = *question.node;
  Json choices = Json::array();
  for (const size_t option : question.options) {
    const Reading& reading = question.choice.readings[option];
    Json& choice = choices.emplace_back(Json::object());
    choice["answer"] = question.choice.AnswerFor(option);
    choice["becomes"] = reading.becomes;
    choice["meaning"] = reading.meaning;
    choice["changesResults"] = reading.changes_results;
  }
  Json json = Json::object();
  json["id"] = QuestionId(node, question.choice.topic);
  json["node"]["id"] = node.id() < first_inlined ? Json(node.id()) : Json();
  json["node"]["name"] = node.name();
  json["node"]["opType"] = node.op_type();
  json["number"] = question.choice.number;
  json["text"] = QuestionText(question);
  json["choices"] = std::move(choices);
  return json;
}

}  // namespace

std::string Choice::AnswerFor(size_t option) const {
  if (readings[option].keeps) return "keep";
  if (readings[option].changes_results) return "interpolate";
  const auto earlier = std::count_if(readings.begin(), readings.begin() + static_cast<int>(option),
                                     [](const Reading& reading) { return !reading.keeps && !reading.changes_results; });
  return earlier == 0 ? "follow" : Text("follow-", earlier + 1);
}

std::string AsSentence(std::string text) {
  if (text.starts_with("the ")) text[0] = 'T';
  return text;
}

std::string QuestionId(const Node& node, const std::string& topic) {
  std::string id = Text(Printable(node.output() != nullptr ? node.output()->name() : node.name()), ':', topic);
  // It is typed as ID=ANSWER.
  std::replace(id.begin(), id.end(), '=', '_');
  return id;
}

void AskQuestions(const std::string& opening, const std::vector<OpenChoice>& questions, size_t first_inlined) {
  Json details = Json::object();
  std::string message = opening;
  bool answerable_at_once = false;
  for (size_t i = 0; i < questions.size(); ++i) {
    const auto& [node, choice, options] = questions[i];
    details["questions"].push_back(QuestionJson(questions[i], first_inlined));
    answerable_at_once = answerable_at_once || !choice.NeedsOwnAnswer(options.front());
    if (i >= kMostListedQuestions) continue;
    message += Text("\n  ", QuestionText(questions[i]));
    for (const size_t option : options) {
      const Reading& reading = choice.readings[option];
      message += Text("\n    ", QuestionId(*node, choice.topic), '=', choice.AnswerFor(option), "  ", reading.becomes,
                      ": ", reading.meaning, reading.changes_results ? ". This changes the results." : "");
    }
  }
  if (questions.size() > kMostListedQuestions)
    message += Text("\n  And ", Counted(questions.size() - kMostListedQuestions, "more question"), ".");
  message += "\nAnswer each with `sizeAnswers` ID=ANSWER";
  message += answerable_at_once ? ", or all with `sizeConstants` follow or keep." : ".";
  throw Error(Code::kNeedsAnswer, message, DumpJson(details));
}

std::string DescribeGuess(const OpenChoice& guess) {
  const auto& [node, choice, options] = guess;
  const Reading& taken = choice.readings[options[0]];
  const Reading& other = choice.readings[options[1]];
  return Text(Describe(*node), ' ', choice.subject, ". ",
              taken.keeps ? "That stays" : Text("That became ", taken.becomes, " (", taken.meaning, ")"), ". For ",
              other.becomes, " (", other.meaning, "), answer ", QuestionId(*node, choice.topic), '=',
              choice.AnswerFor(options[1]), '.');
}

}  // namespace onnxsmith::tracing
