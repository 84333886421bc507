import type { ReactNode } from "react";

export function Section({ title, action, children }: { title?: string; action?: ReactNode; children: ReactNode }) {
  return (
    <section className="section stack" aria-label={title}>
      {title && (
        <header className="row spread">
          <h3>{title}</h3>
          {action}
        </header>
      )}
      {children}
    </section>
  );
}

/** One entry of a `<dl className="facts">`. */
export function Fact({ name, children }: { name: string; children: ReactNode }) {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

export function Swatch({ color }: { color: string }) {
  return <span className="swatch" style={{ background: color }} />;
}
