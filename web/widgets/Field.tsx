import { useId, type ReactNode } from "react";

interface FieldProps {
  label: string;
  help?: string;
  required?: boolean;
  /** Makes the control, which must take this id. */
  children: (id: string) => ReactNode;
}

export function Field({ label, help, required, children }: FieldProps) {
  const id = useId();
  return (
    <div className="field">
      <div className="row spread">
        <label htmlFor={id}>{label}</label>
        {required && <span className="muted small">required</span>}
      </div>
      {children(id)}
      {help && <p className="muted small">{help}</p>}
    </div>
  );
}

interface TextFieldProps extends Omit<FieldProps, "children"> {
  text: string;
  example?: string;
  /** The id of a list of suggestions. */
  list?: string;
  onChange: (text: string) => void;
}

export function TextField({ text, example, list, onChange, ...field }: TextFieldProps) {
  return (
    <Field {...field}>
      {(id) => (
        <input
          id={id}
          list={list}
          required={field.required}
          value={text}
          placeholder={example}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </Field>
  );
}

export function Checkbox({
  label,
  checked,
  onChange,
}: {
  label: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}) {
  return (
    <label className="row">
      <input type="checkbox" checked={checked} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
  );
}

interface SelectFieldProps<Choice> {
  label: string;
  choices: Choice[];
  choice: Choice;
  onChange: (choice: Choice) => void;
}

export function SelectField<Choice extends string>({ label, choices, choice, onChange }: SelectFieldProps<Choice>) {
  return (
    <Field label={label}>
      {(id) => (
        <select id={id} value={choice} onChange={({ target }) => onChange(target.value as Choice)}>
          {choices.map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      )}
    </Field>
  );
}
