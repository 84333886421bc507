// Fields and forms that hold text which has not reached the model yet.
import { useLayoutEffect, useRef } from "react";

interface TypedText {
  label: string;
  /** Resolves to whether it took effect. */
  apply: () => Promise<boolean>;
}

const unapplied = new Set<{ current: TypedText }>();

export function useTypedText(isUnapplied: boolean, typed: TypedText): void {
  const field = useRef(typed);
  field.current = typed;
  useLayoutEffect(() => {
    if (isUnapplied) unapplied.add(field);
    return () => void unapplied.delete(field);
  }, [isUnapplied]);
}

export const hasTypedText = (): boolean => unapplied.size > 0;

/** Gives the labels of those that were refused. */
export async function applyTypedText(): Promise<string[]> {
  const fields = [...unapplied].map(({ current }) => current);
  const applied = await Promise.all(fields.map(({ apply }) => apply()));
  return fields.filter((_, index) => !applied[index]).map(({ label }) => label);
}
