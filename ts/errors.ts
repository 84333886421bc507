/** Programs test for these, so a code keeps its name and meaning. */
export type ErrorCode =
  | "BAD_ARGUMENT"
  | "BAD_MODEL"
  | "BAD_RECIPE"
  | "BAD_VALUE"
  | "UNKNOWN_OPERATION"
  | "NOT_FOUND"
  | "AMBIGUOUS"
  | "NAME_TAKEN"
  | "VALUE_IN_USE"
  | "CYCLE"
  | "TYPE_MISMATCH"
  | "SHAPE_MISMATCH"
  | "CHANGES_RESULT"
  | "UNSUPPORTED"
  | "MISSING_DATA"
  | "LIMIT"
  | "IO"
  | "SOURCE_CHANGED"
  | "INTERNAL"
  /** ONNX Runtime could not load or run the model. */
  | "RUNTIME"
  | "CANCELLED"
  /** The core trapped or its worker died. The model is restored on its next use. */
  | "CRASHED"
  | "CLOSED";

/** Every failure. The model is as it was before the call. */
export class OnnxsmithError extends Error {
  override readonly name = "OnnxsmithError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** The form in which an error crosses into the core or out of a worker. */
export interface Failure {
  code: ErrorCode;
  message: string;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toFailure(error: unknown, otherwise: ErrorCode): Failure {
  return { code: error instanceof OnnxsmithError ? error.code : otherwise, message: messageOf(error) };
}

export function throwIfCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new OnnxsmithError("CANCELLED", "Cancelled.", { cause: signal.reason });
}

/** Control characters become escapes, so that a terminal shows them as text. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** A name from a model or a user, for a message. */
export function quoted(name: string): string {
  return `'${printable(name)}'`;
}
