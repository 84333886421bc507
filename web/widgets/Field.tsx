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
