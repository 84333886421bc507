import type { SizeQuestion } from "onnxsmith";
import { useState } from "react";
import { edit } from "../actions/edit.js";
import { revealNode } from "../actions/navigation.js";
import { useDoc } from "../state/context.js";
import { updateDoc, type Inquiry } from "../state/store.js";
import { Button, Link } from "../widgets/Button.js";
import { Section } from "../widgets/Section.js";

interface QuestionProps {
  question: SizeQuestion;
  answer: string | undefined;
  onAnswer: (answer: string) => void;
}

function QuestionEntry({ question: { id, node, text, choices }, answer, onAnswer }: QuestionProps) {
  const doc = useDoc();
  const title = `${node.opType} ${node.name}`.trim();
  return (
    <li className="entry stack" role="radiogroup" aria-label={text}>
      {node.id === null ? (
        <b className="clip">{title}</b>
      ) : (
        <Link text={title} onClick={() => revealNode(doc, node.id as number)} />
      )}
      <p className="wrap sentence">{text}</p>
      {choices.map((choice) => (
        <label key={choice.answer} className="row choice">
          <input
            type="radio"
            name={id}
            required
            checked={answer === choice.answer}
            onChange={() => onAnswer(choice.answer)}
          />
          <span className="wrap">
            <b>{choice.becomes}</b>: {choice.meaning}
            {choice.changesResults && <span className="warning"> (changes the results)</span>}
          </span>
        </label>
      ))}
    </li>
  );
}

/** The questions of a change of size. No answer is preset, since a wrong one gives a wrong model. */
export function InquiryPanel({ inquiry: { op, args, questions } }: { inquiry: Inquiry }) {
  const doc = useDoc();
  const [answers, setAnswers] = useState<Record<string, string>>({});
  const sizeAnswers = { ...(args.sizeAnswers as object | undefined), ...answers };
  const takeLikeliest = () =>
    setAnswers({
      ...Object.fromEntries(questions.map(({ id, choices }) => [id, choices[0]?.answer ?? ""])),
      ...answers,
    });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void edit(doc, op, { ...args, sizeAnswers });
      }}
    >
      <Section>
        <p className="muted">Some numbers in the model may have come from the old size. Nothing has changed yet.</p>
        <ul className="stack">
          {questions.map((question) => (
            <QuestionEntry
              key={question.id}
              question={question}
              answer={answers[question.id]}
              onAnswer={(answer) => setAnswers({ ...answers, [question.id]: answer })}
            />
          ))}
        </ul>
        <div className="row flowing sticky-actions">
          <Button type="submit" look="primary">
            Change the size
          </Button>
          {questions.length > 1 && <Button onClick={takeLikeliest}>Fill in the likeliest</Button>}
          <Button look="quiet" onClick={() => updateDoc(doc, { inquiry: undefined })}>
            Cancel
          </Button>
        </div>
      </Section>
    </form>
  );
}
