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
  /** The edit has several readings; `details` lists the questions. */
  | "NEEDS_ANSWER"
  /** The edits added errors to the model; `details` lists them. */
  | "NEW_ERRORS"
  | "INTERNAL"
  /** ONNX Runtime could not load or run the model. */
  | "RUNTIME"
  /** A part of the package that loads on demand could not be loaded; `details.module` names it. The call can be repeated. */
  | "MODULE_UNAVAILABLE"
  | "CANCELLED"
  /** The core trapped or its worker died. The model is restored on its next use. */
  | "CRASHED"
  | "CLOSED";

/** Every failure. The model is as it was before the call. */
export class OnnxsmithError extends Error {
  override readonly name = "OnnxsmithError";
  readonly code: ErrorCode;
  /** Facts for programs, with the codes that say so. */
  readonly details: unknown;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown; details?: unknown }) {
    super(message, options);
    this.code = code;
    this.details = options?.details;
  }
}

/** The form in which an error crosses into the core or out of a worker. */
export interface Failure {
  code: ErrorCode;
  message: string;
  details?: unknown;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toFailure(error: unknown, otherwise: ErrorCode): Failure {
  if (!(error instanceof OnnxsmithError)) return { code: otherwise, message: messageOf(error) };
  return { code: error.code, message: error.message, details: error.details };
}

export function fromFailure({ code, message, details }: Failure): OnnxsmithError {
  return new OnnxsmithError(code, message, { details });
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
